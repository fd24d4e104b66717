import { TaskStoreError } from "@muster/contracts"
import { Host, Settings, TaskStore, type TaskStoreService } from "@muster/core"
import { makeEmbeddedStore } from "@muster/core/tasks/store/embedded"
import { Effect, Exit, Layer, Scope } from "effect"
import type { BaseServices } from "../base.ts"
import { layerSqlite } from "../NodeSqlite.ts"

/** Keeps the first success. A failure is tried again by the next caller. */
const untilItWorks = <A, E>(effect: Effect.Effect<A, E>): Effect.Effect<A, E> => {
  let kept: Exit.Exit<A> | undefined
  const attempt = Effect.suspend(() => kept ?? Effect.tap(effect, (value) => void (kept = Exit.succeed(value))))
  const alone = Effect.unsafeMakeSemaphore(1).withPermits(1)
  return Effect.suspend(() => kept ?? alone(attempt))
}

/**
 * The backlog in `$MUSTER_HOME/tasks` or, with the setting `tasks.database`, in PostgreSQL. The choice is made at the
 * first use and then kept, so that a run never changes its backlog midway.
 */
export const layerTaskStore: Layer.Layer<TaskStore, never, BaseServices> = Layer.scoped(
  TaskStore,
  Effect.gen(function* () {
    const [embedded, scope, host] = [yield* makeEmbeddedStore, yield* Effect.scope, yield* Host]
    const shared = Effect.fnUntraced(function* (url: string) {
      const { makePostgresStore } = yield* Effect.promise(() => import("./postgres/postgresStore.ts"))
      return yield* Scope.extend(makePostgresStore(url, host), scope)
    })
    const database = Settings.current.pipe(
      Effect.map(({ tasks }) => tasks.database),
      // The settings may be in the middle of an edit.
      Effect.mapError(({ message }) => new TaskStoreError({ message, isPassing: true })),
      Effect.provide(yield* Effect.context<Settings>()),
      untilItWorks,
    )
    const chosen: Effect.Effect<TaskStoreService, TaskStoreError> = untilItWorks(
      Effect.flatMap(database, (url) => (url === null ? Effect.succeed(embedded) : shared(url))),
    )
    const { add, list, update, hasReady, claim, beat } = Effect.serviceFunctions(chosen)
    const runners = Effect.flatMap(chosen, (store) => store.runners)
    return { isShared: Effect.map(database, (url) => url !== null), add, list, update, hasReady, claim, beat, runners }
  }),
).pipe(Layer.provide(layerSqlite))
