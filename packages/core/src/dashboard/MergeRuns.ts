import type { MergeProgress, MergeRequest, MergeResult, MergeRun, SyncRequest, WorkerId } from "@muster/contracts"
import { Cause, Context, Effect, Exit, Layer, Ref } from "effect"
import { Merging, type MergingError } from "../merging/Merging.ts"
import { type LookupError, Workers } from "../workers/Workers.ts"

type Merged = Effect.Effect<ReadonlyArray<MergeResult>, MergingError>

/** `Merging` for a host whose readers come and go: how far each worker's merge has got can be asked at any time. */
export class MergeRuns extends Context.Tag("muster/MergeRuns")<
  MergeRuns,
  {
    readonly merge: (ref: string, request: MergeRequest) => Merged
    readonly sync: (ref: string, request: SyncRequest) => Merged
    /** The last one that was started here. */
    readonly latest: (ref: string) => Effect.Effect<MergeRun | null, LookupError>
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

/** Runs merges for a server, and keeps their progress for its readers. */
export const layerMergeRuns: Layer.Layer<MergeRuns, never, Merging | Workers> = Layer.effect(
  MergeRuns,
  Effect.gen(function* () {
    const [merging, workers] = [yield* Merging, yield* Workers]
    const runs = new Map<WorkerId, Ref.Ref<MergeRun>>()

    const track = (action: MergeRun["action"]): ((ref: string, request: MergeRequest) => Merged) =>
      Effect.fn(`MergeRuns.${action}`)(function* (ref: string, request: MergeRequest) {
        const { id } = yield* workers.get(ref)
        const run = yield* Ref.make<MergeRun>({ action, step: "Starting.", output: "", result: null, error: null })
        runs.delete(id)
        runs.set(id, run)
        for (const oldest of [...runs.keys()].slice(0, -KEPT_RUNS)) runs.delete(oldest)
        const onProgress = (progress: MergeProgress): Effect.Effect<void> =>
          Ref.update(run, (last) => advance(last, progress))
        return yield* Effect.onExit(merging[action]([id], { ...request, onProgress }), (exit) =>
          Ref.update(run, (last) => end(last, exit)),
        )
      })

    return MergeRuns.of({
      merge: track("merge"),
      sync: track("sync"),
      latest: (ref) => {
        // This is asked several times a second, and an id needs no look at the worker.
        const [, known] = [...runs].find(([id]) => id === ref) ?? []
        return known ?? Effect.flatMap(workers.get(ref), ({ id }) => runs.get(id) ?? Effect.succeed(null))
      },
    })
  }),
)
