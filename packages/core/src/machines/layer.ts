import { Effect, Layer, Scope } from "effect"
import { dependencies } from "../tracing.ts"
import type { Reaching } from "./far.ts"
import { type Far, Machines } from "./Machines.ts"
import { currentRoutes, type Route } from "./routes.ts"

/** The machines of the settings. With none, it loads no more code and starts nothing. Closing its scope cuts the links. */
export const layerMachines: Layer.Layer<Machines, never, Reaching> = Layer.scoped(
  Machines,
  Effect.gen(function* () {
    const [context, scope] = [yield* dependencies<Reaching>(), yield* Effect.scope]
    const routes = Effect.provide(currentRoutes, context)
    const manage = Effect.promise(() => import("./manage.ts"))
    const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const made = new Map<string, Far>()

    const farOf = (route: Route): Effect.Effect<Far> =>
      Effect.gen(function* () {
        const key = JSON.stringify(route)
        const { makeFar } = yield* Effect.promise(() => import("./far.ts"))
        const far = made.get(key) ?? (yield* makeFar(route).pipe(Scope.extend(scope), Effect.provide(context)))
        made.set(key, far)
        return far
      }).pipe(oneAtATime)
    const all = Effect.flatMap(routes, Effect.forEach(farOf))

    return Machines.of({
      all: Effect.orElseSucceed(all, () => []),
      list: Effect.flatMap(
        all,
        Effect.forEach(({ check }) => check, { concurrency: "unbounded" }),
      ).pipe(Effect.withSpan("Machines.list")),
      add: (machine) =>
        Effect.flatMap(manage, ({ add }) => add(machine)).pipe(
          Effect.provide(context),
          Effect.withSpan("Machines.add"),
        ),
      remove: (name) =>
        Effect.flatMap(manage, ({ remove }) => remove(name)).pipe(
          Effect.provide(context),
          Effect.withSpan("Machines.remove"),
        ),
    })
  }),
)
