import { Array, Effect, Fiber } from "effect"
import { FileLock } from "../../system/FileLock.ts"
import { type ContractCase, expectEqual } from "./case.ts"

/** `folder` must exist. */
export const fileLockContract = (folder: string): ReadonlyArray<ContractCase<FileLock>> => {
  const isFree = (name: string): Effect.Effect<boolean, unknown, FileLock> =>
    Effect.scoped(Effect.flatMap(FileLock, (locks) => locks.tryAcquire(`${folder}/${name}`)))
  const holding = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, unknown, R | FileLock> =>
    Effect.scoped(Effect.flatMap(FileLock, (locks) => Effect.zipRight(locks.acquire(`${folder}/one`), effect)))
  return [
    {
      name: "holds one path until its scope closes",
      run: Effect.gen(function* () {
        yield* expectEqual(yield* holding(Effect.all([isFree("one"), isFree("other")])), [false, true])
        yield* expectEqual(yield* isFree("one"), true)
      }),
    },
    {
      name: "lets the fibers of one process in one at a time",
      run: Effect.gen(function* () {
        let count = 0
        const increment = Effect.gen(function* () {
          const before = count
          yield* Effect.yieldNow()
          count = before + 1
        })
        yield* Effect.all(Array.replicate(holding(increment), 10), { concurrency: "unbounded" })
        yield* expectEqual(count, 10)
      }),
    },
    {
      name: "leaves nothing held by a waiter that was interrupted",
      run: Effect.gen(function* () {
        const giveUp = Effect.fork(holding(Effect.never)).pipe(
          Effect.tap(Effect.yieldNow()),
          Effect.tap(Fiber.interrupt),
        )
        yield* holding(giveUp)
        yield* expectEqual(yield* isFree("one"), true)
      }),
    },
  ]
}
