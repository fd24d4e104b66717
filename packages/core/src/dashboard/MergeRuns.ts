import type { FileSystem } from "@effect/platform"
import {
  type MergeProgress,
  type MergeRequest,
  type MergeResult,
  MergeRun,
  type SyncRequest,
  type Worker,
  type WorkerId,
} from "@muster/contracts"
import { Cause, Context, Effect, Exit, Layer, Ref } from "effect"
import { Merging, type MergingError } from "../merging/Merging.ts"
import { mergesFolder, storeOf } from "../merging/receipts.ts"
import type { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { dependencies } from "../tracing.ts"
import { Workers } from "../workers/Workers.ts"

type Merged = Effect.Effect<ReadonlyArray<MergeResult>, MergingError>

/** `Merging` for a host whose readers come and go: how far each worker's merge has got can be asked at any time. */
export class MergeRuns extends Context.Tag("muster/MergeRuns")<
  MergeRuns,
  {
    readonly merge: (ref: string, request: MergeRequest) => Merged
    readonly sync: (ref: string, request: SyncRequest) => Merged
    /** The last one that was started here, or else one that another server didn't bring to a good end. */
    readonly latest: (ref: string) => Effect.Effect<MergeRun | null, MergingError>
  }
>() {}

const KEPT_RUNS = 100
const KEPT_OUTPUT = 64 * 1024

const advance = (run: MergeRun, { step, text }: MergeProgress): MergeRun =>
  step === "output"
    ? { ...run, output: (run.output + text).slice(-KEPT_OUTPUT) }
    : { ...run, step: text, output: step === "checking" ? "" : run.output }

const end = (run: MergeRun, exit: Exit.Exit<ReadonlyArray<MergeResult>, MergingError>): MergeRun =>
  Exit.match(exit, {
    onSuccess: ([result = null]) => ({ ...run, result }),
    onFailure: (cause) => {
      const [failure] = Cause.failures(cause)
      return { ...run, error: failure?.message ?? "It was cut short.", advice: failure?.advice }
    },
  })

/** A run stays here from its start until it has gone well. */
const stored = storeOf(MergeRun, ".run")

/** Whether no other server is at work on the worker's run. This one then is, until the scope closes. */
const attend = Effect.fnUntraced(function* (id: WorkerId) {
  return yield* (yield* FileLock).tryAcquire(`${yield* mergesFolder}/${encodeURIComponent(id)}.run.lock`)
})

/** How a run ended whose server didn't see its end. */
const afterStop = Effect.fnUntraced(function* ({ id, name }: Worker, run: MergeRun) {
  if (run.action === "sync") return { ...run, error: "The server was stopped during this sync." }
  const landing = yield* (yield* Merging).landed(id)
  if (landing === null)
    return { ...run, error: "The server was stopped during this merge, and the work is not merged." }
  const result: MergeResult = { worker: name, status: "merged", ...landing, conflicts: [], output: null, reason: null }
  return { ...run, result }
})

type Needs = FileLock | FileReader | FileSystem.FileSystem | Merging | Settings | Workers

/** Runs merges for a server, and keeps their progress for its readers. */
export const layerMergeRuns: Layer.Layer<MergeRuns, never, Needs> = Layer.effect(
  MergeRuns,
  Effect.gen(function* () {
    const [merging, workers] = [yield* Merging, yield* Workers]
    const provided = Effect.provide(yield* dependencies<Needs>())
    const runs = new Map<WorkerId, Ref.Ref<MergeRun>>()

    const track = (action: MergeRun["action"]): ((ref: string, request: MergeRequest) => Merged) =>
      Effect.fn(`MergeRuns.${action}`)(
        function* (ref: string, request: MergeRequest) {
          const { id } = yield* workers.get(ref)
          const begun: MergeRun = { action, request, step: "Starting.", output: "", result: null, error: null }
          const run = yield* Ref.make(begun)
          runs.delete(id)
          runs.set(id, run)
          for (const oldest of [...runs.keys()].slice(0, -KEPT_RUNS)) runs.delete(oldest)
          yield* Effect.ignoreLogged(Effect.zipRight(stored.write(id, begun), attend(id)))
          const onProgress = (progress: MergeProgress): Effect.Effect<void> =>
            Ref.update(run, (last) => advance(last, progress))
          const keep = Effect.fnUntraced(function* (exit: Exit.Exit<ReadonlyArray<MergeResult>, MergingError>) {
            const ended = yield* Ref.updateAndGet(run, (last) => end(last, exit))
            // An interrupt may come after the target has moved, which the next server can tell.
            if (Exit.isInterrupted(exit)) return
            const wentWell = ended.result?.status === "merged" || ended.result?.status === "nothing"
            yield* Effect.ignoreLogged(wentWell ? stored.remove(id) : stored.write(id, ended))
          })
          return yield* Effect.onExit(merging[action]([id], { ...request, onProgress }), keep)
        },
        Effect.scoped,
        provided,
      )

    const recall = Effect.fnUntraced(function* (worker: Worker) {
      const isOpen = (run: MergeRun | undefined): run is MergeRun => run?.result === null && run.error === null
      const isLeft = isOpen(yield* stored.read(worker.id)) && (yield* attend(worker.id))
      // Its server may have ended it just before it let go.
      const run = yield* stored.read(worker.id)
      if (!isLeft || !isOpen(run)) return run ?? null
      const ended = yield* afterStop(worker, run)
      if (!runs.has(worker.id)) runs.set(worker.id, yield* Ref.make<MergeRun>(ended))
      return ended
    }, Effect.scoped)

    return MergeRuns.of({
      merge: track("merge"),
      sync: track("sync"),
      latest: (ref) => {
        // This is asked several times a second, and an id needs no look at the worker.
        const [, known] = [...runs].find(([id]) => id === ref) ?? []
        return known ?? Effect.flatMap(workers.get(ref), (worker) => runs.get(worker.id) ?? provided(recall(worker)))
      },
    })
  }),
)
