import { HttpApiBuilder, type HttpServerRequest } from "@effect/platform"
import { MusterApi, SpawnOptions, SpawnRequest, type Worker } from "@muster/contracts"
import { layerMergeRuns, MergeRuns, Merging, readReplaced, readUsageLimits, Workers } from "@muster/core"
import { Effect, Fiber, Layer } from "effect"
import { only } from "../only.ts"

/** An action belongs to the server, not to its request: closing a tab must not leave it half done. */
export const makeAct = Effect.map(
  Effect.scope,
  (server) =>
    <A, E>(action: Effect.Effect<A, E>): Effect.Effect<A, E> =>
      Effect.flatMap(Effect.forkIn(action, server), Fiber.join),
)

/** The header's value is a quoted string by its draft standard, and a bare one by custom. */
const keyOf = (
  { headers }: HttpServerRequest.HttpServerRequest,
  { key }: { readonly key?: string },
): string | undefined => headers["idempotency-key"]?.replace(/^"(.*)"$/, "$1") ?? key

export const workerHandlers = HttpApiBuilder.group(MusterApi, "workers", (handlers) =>
  Effect.gen(function* () {
    const workers = yield* Workers
    const act = yield* makeAct
    const change = <E>(action: Effect.Effect<Worker, E>): Effect.Effect<{ worker: Worker }, E> =>
      Effect.bindTo(act(action), "worker")

    return handlers
      .handle("list", ({ urlParams }) => Effect.bindTo(workers.list(urlParams), "workers"))
      .handle("get", ({ path }) => Effect.bindTo(workers.get(path.id), "worker"))
      .handle("events", ({ path }) =>
        Effect.flatMap(workers.get(path.id), ({ id, createdAt }) =>
          workers.events({ workerId: id, since: Date.parse(createdAt), include: "updates" }),
        ),
      )
      .handle("screen", ({ path }) => Effect.bindTo(workers.screen(path.id), "screen"))
      .handle("diff", ({ path }) => Effect.bindTo(workers.diff(path.id), "diff"))
      .handle("readableDiff", ({ path }) => Effect.bindTo(workers.diff(path.id, { readable: true }), "diff"))
      .handle("spawn", ({ payload, request }) =>
        act(
          workers.spawn(only(SpawnRequest, payload), { ...only(SpawnOptions, payload), key: keyOf(request, payload) }),
        ),
      )
      .handle("adopt", ({ payload: { terminalId, name } }) => change(workers.adopt(terminalId, { name })))
      .handle("send", ({ path, payload: { text, ...options }, request }) =>
        act(workers.send(path.id, text, { ...options, key: keyOf(request, options) })),
      )
      .handle("replaced", ({ path, urlParams }) => Effect.bindTo(readReplaced(path.id, urlParams.request), "files"))
      .handle("approve", ({ path, payload }) => change(workers.approve(path.id, payload)))
      .handle("deny", ({ path, payload }) => change(workers.deny(path.id, payload)))
      .handle("answer", ({ path, payload: { text, ...options } }) => change(workers.answer(path.id, text, options)))
      .handle("interrupt", ({ path }) => change(workers.interrupt(path.id)))
      .handle("resume", ({ path }) => change(workers.resume(path.id)))
      .handle("retry", ({ path }) =>
        Effect.map(act(workers.retry(path.id)), (worker) => ({
          workers: worker ? [worker] : [],
        })),
      )
      .handle("queued", ({ path, urlParams }) =>
        Effect.bindTo(workers.queuedText(path.id, urlParams.messageId), "text"),
      )
      .handle("withdraw", ({ path, payload }) => change(workers.withdraw(path.id, [payload.messageId])))
      .handle("limits", () => readUsageLimits())
      .handle("resumeHolding", ({ path }) => change(workers.resume(path.id, { hold: true })))
      .handle("close", ({ path, payload }) => act(workers.close(path.id, payload)))
  }),
)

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
