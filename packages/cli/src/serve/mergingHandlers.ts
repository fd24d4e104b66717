import { HttpApiBuilder } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { layerMergeRuns, MergeRuns, Merging, Workers } from "@muster/core"
import { Effect, Layer } from "effect"
import { makeAct } from "./workerHandlers.ts"

export const mergingHandlers = HttpApiBuilder.group(MusterApi, "merging", (handlers) =>
  Effect.gen(function* () {
    const [merging, workers, act] = [yield* Merging, yield* Workers, yield* makeAct]
    const runs = yield* MergeRuns
    const changes = workers.list().pipe(
      Effect.flatMap(merging.changes),
      Effect.map((byId) => ({ changes: Object.fromEntries(byId) })),
    )
    return handlers
      .handle("changes", () => changes)
      .handle("files", ({ path }) => Effect.bindTo(merging.files(path.id), "files"))
      .handle("latest", ({ path }) => Effect.bindTo(runs.latest(path.id), "run"))
      .handle("merge", ({ path, payload }) => Effect.bindTo(act(runs.merge(path.id, payload)), "merges"))
      .handle("sync", ({ path, payload }) => Effect.bindTo(act(runs.sync(path.id, payload)), "merges"))
      .handle("pullRequest", ({ path, payload }) => act(merging.pullRequest(path.id, payload)))
  }),
).pipe(Layer.provide(layerMergeRuns))
