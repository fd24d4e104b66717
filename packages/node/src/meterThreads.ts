import { availableParallelism } from "node:os"
import { Worker } from "node:worker_threads"
import {
  type Metered,
  type Metering,
  type MeterJob,
  Meters,
  meterTranscript,
} from "@muster/core/history/index/metering"
import { Array, Effect, Layer, type Scope } from "effect"

export interface Request {
  readonly ticket: number
  readonly job: MeterJob
}

/** Without `metered`, the job failed. */
export interface Answer {
  readonly ticket: number
  readonly metered?: Metered
}

/** Starting a thread takes as long as counting this much. */
const BYTES_PER_THREAD = 64 * 2 ** 20
/** Each costs about 70 MB, and past this many the thread that stores their results can't keep up. */
const MAX_THREADS = 3
const JOBS_PER_THREAD = 8

interface Thread {
  readonly load: () => number
  readonly ask: (job: MeterJob) => Effect.Effect<Metered | undefined>
}

const startThread: Effect.Effect<Thread, never, Scope.Scope> = Effect.map(
  Effect.acquireRelease(
    // The library and the command line are built into folders side by side.
    Effect.sync(
      () =>
        new Worker(new URL("../cli/meter.js", import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 32 } }),
    ),
    (worker) => Effect.promise(() => worker.terminate()),
  ),
  (worker) => {
    const waiting = new Map<number, (metered?: Metered) => void>()
    let tickets = 0
    let isGone = false
    worker.on("message", ({ ticket, metered }: Answer) => {
      waiting.get(ticket)?.(metered)
      waiting.delete(ticket)
    })
    worker.on("error", () => {
      isGone = true
      waiting.forEach((answer) => answer())
    })
    return {
      load: () => waiting.size,
      ask: (job) =>
        Effect.async((resume) => {
          if (isGone) return resume(Effect.succeed(undefined))
          waiting.set(++tickets, (metered) => resume(Effect.succeed(metered)))
          worker.postMessage({ ticket: tickets, job } satisfies Request)
        }),
    }
  },
)

/** What a thread fails at is done again here: that gives the failure its type, and covers a host that bundled muster. */
const onThreads = (threads: Array.NonEmptyReadonlyArray<Thread>): Metering => ({
  concurrency: threads.length * JOBS_PER_THREAD,
  meter: (job) =>
    Effect.suspend(() => threads.reduce((idlest, it) => (it.load() < idlest.load() ? it : idlest)).ask(job)).pipe(
      Effect.flatMap((metered) => (metered === undefined ? meterTranscript(job) : Effect.succeed(metered))),
    ),
})

export const layerMeterThreads: Layer.Layer<Meters> = Layer.succeed(Meters, {
  open: (bytes) => {
    const count = Math.min(MAX_THREADS, availableParallelism(), Math.floor(bytes / BYTES_PER_THREAD))
    return Effect.map(Effect.replicateEffect(startThread, count > 1 ? count : 0), (threads) =>
      Array.isNonEmptyArray(threads) ? onThreads(threads) : { concurrency: 1, meter: meterTranscript },
    )
  },
})
