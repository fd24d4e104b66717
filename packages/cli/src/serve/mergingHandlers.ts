import { HttpApiBuilder } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { Merging, Workers } from "@muster/core"
import { Effect } from "effect"
import { makeAct } from "./workerHandlers.ts"

export const mergingHandlers = HttpApiBuilder.group(MusterApi, "merging", (handlers) =>
  Effect.gen(function* () {
    const [merging, workers, act] = [yield* Merging, yield* Workers, yield* makeAct]
    const changes = workers.list().pipe(
      Effect.flatMap(merging.changes),
      Effect.map((byId) => ({ changes: Object.fromEntries(byId) })),
    )
    return handlers
      .handle("changes", () => changes)
      .handle("files", ({ path }) => Effect.bindTo(merging.files(path.id), "files"))
      .handle("merge", ({ path, payload }) => Effect.bindTo(act(merging.merge([path.id], payload)), "merges"))
      .handle("sync", ({ path, payload }) => Effect.bindTo(act(merging.sync([path.id], payload)), "merges"))
      .handle("pullRequest", ({ path, payload }) => act(merging.pullRequest(path.id, payload)))
  }),
)
