import { Context, Effect, Scope, Tracer } from "effect"

const BUILDERS_OWN = [Scope.Scope.key, Tracer.ParentSpan.key]

/**
 * The services that a layer keeps for its methods. The scope and the span in which it was built are left out: a
 * method's resources and spans belong to its caller.
 */
export const dependencies = <R>(): Effect.Effect<Context.Context<R>, never, R> =>
  Effect.map(Effect.context<R>(), ({ unsafeMap }) =>
    Context.unsafeMake<R>(new Map([...unsafeMap].filter(([key]) => !BUILDERS_OWN.includes(key)))),
  )

/** A span for a method that is polled. Taking a stack trace would cost more than the call. */
export const withLightSpan =
  (name: string) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.withSpan(effect, name, { captureStackTrace: false })
