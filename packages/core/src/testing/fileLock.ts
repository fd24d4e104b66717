import { Deferred, Effect, Layer, type Scope } from "effect"
import { FileLock } from "../system/FileLock.ts"

/** Locks by path among the fibers that share the layer. It makes no files. */
export const layerFileLockMemory: Layer.Layer<FileLock> = Layer.sync(FileLock, () => {
  const held = new Map<string, Deferred.Deferred<void>>()

  const tryAcquire = (path: string): Effect.Effect<boolean, never, Scope.Scope> =>
    Effect.uninterruptible(
      Effect.flatMap(Deferred.make<void>(), (freed) => {
        if (held.has(path)) return Effect.succeed(false)
        held.set(path, freed)
        const release = Effect.suspend(() => {
          held.delete(path)
          return Deferred.succeed(freed, undefined)
        })
        return Effect.as(
          Effect.addFinalizer(() => release),
          true,
        )
      }),
    )

  const acquire = (path: string): Effect.Effect<void, never, Scope.Scope> =>
    Effect.gen(function* () {
      while (!(yield* tryAcquire(path))) yield* held.get(path) ?? Effect.void
    })

  return { acquire, tryAcquire }
})
