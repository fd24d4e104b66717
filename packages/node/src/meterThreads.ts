import { availableParallelism } from "node:os"
import { Worker } from "node:worker_threads"
import { meterEach, type Metering, type MeterResults, Meters } from "@muster/core/history/index/metering"
import { Array, Effect, Layer, Queue, type Scope } from "effect"

/** Starting a thread takes as long as counting this much. */
const BYTES_PER_THREAD = 64 * 2 ** 20
/** Each costs about 70 MB, and past this many the thread that stores their results can't keep up. */
const MAX_THREADS = 3
/** A thread needs work in hand for as long as this one is busy with a batch of its own. */
const BATCHES_PER_THREAD = 3

/** The library and the command line are built into folders side by side. */
const PROGRAM = "../cli/meter.js"

/** A thread answers in the order that it was asked. One that fails, as in a host that bundled muster, does no job. */
const startThread: Effect.Effect<Metering["meter"], never, Scope.Scope> = Effect.map(
  Effect.acquireRelease(
    Effect.sync(() => new Worker(new URL(PROGRAM, import.meta.url))),
    (worker) => Effect.promise(() => worker.terminate()),
  ),
  (worker) => {
    const waiting: Array<(results: MeterResults) => void> = []
    let isGone = false
    worker.on("message", (results: MeterResults) => waiting.shift()?.(results))
    worker.on("error", () => {
      isGone = true
      waiting.splice(0).forEach((answer) => answer([]))
    })
    return (jobs) =>
      Effect.async((resume) => {
        if (isGone) return resume(Effect.succeed([]))
        waiting.push((results) => resume(Effect.succeed(results)))
        worker.postMessage(jobs)
      })
  },
)

/** This thread counts too, and lets the others' answers in first. */
const meterHere: Metering["meter"] = (jobs) => Effect.zipRight(Effect.sleep(0), meterEach(jobs))

export const layerMeterThreads: Layer.Layer<Meters> = Layer.succeed(Meters, {
  open: Effect.fnUntraced(function* (bytes) {
    const count = Math.min(MAX_THREADS, availableParallelism() - 1, Math.floor(bytes / BYTES_PER_THREAD))
    if (count === 0) return { concurrency: 1, meter: meterEach }
    const threads = yield* Effect.replicateEffect(startThread, count)
    const lanes = [...Array.replicate(threads, BATCHES_PER_THREAD).flat(), meterHere]
    const free = yield* Effect.tap(Queue.unbounded<Metering["meter"]>(), Queue.offerAll(lanes))
    const meter: Metering["meter"] = (jobs) =>
      Effect.flatMap(free, (lane) => Effect.ensuring(lane(jobs), free.offer(lane)))
    return {
      concurrency: lanes.length,
      meter,
    }
  }),
})
