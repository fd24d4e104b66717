import { FileError } from "@muster/contracts"
import { Context, Duration, Effect, type Scope } from "effect"
import { elapsedMs } from "../time.ts"
import { FileLock } from "./FileLock.ts"

/** Waits for things outside this process. Each has a limit of its own, which a caller's timeout shortens. */

/** A reading of `elapsedMs`. */
class Deadline extends Context.Reference<Deadline>()("muster/Deadline", { defaultValue: () => Infinity }) {}

/** What a wait gets once the deadline has passed, so that a caller who is out of time still has a last look. */
const LEAST_MS = 2000
/** Locks are held for milliseconds, but a loaded machine can starve a holder for seconds. */
const LOCK_PATIENCE = "30 seconds"

/** Cuts every wait within the effect short once `timeout` has passed. It interrupts nothing else. */
export const withDeadline =
  (timeout: Duration.DurationInput = Duration.infinity) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.flatMap(Effect.zip(elapsedMs, Deadline), ([now, outer]) =>
      Effect.provideService(effect, Deadline, Math.min(outer, now + Duration.toMillis(timeout))),
    )

/** For work that outlives the call which started it. */
export const withoutDeadline = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.provideService(effect, Deadline, Infinity)

/** Gives up on the wait after `limit` or at the deadline, even where the caller can't be interrupted. */
export const bounded =
  <Late>(limit: Duration.DurationInput, late: (seconds: number) => Late) =>
  <A, E, R>(wait: Effect.Effect<A, E, R>): Effect.Effect<A, E | Late, R> =>
    Effect.flatMap(Effect.zip(elapsedMs, Deadline), ([now, deadline]) => {
      const duration = Math.min(Duration.toMillis(limit), Math.max(deadline - now, LEAST_MS))
      const onTimeout = (): Late => late(Math.round(duration / 1000))
      return Effect.timeoutFail(Effect.interruptible(wait), { duration, onTimeout })
    })

/** Takes a lock for the scope, or fails with its path if someone keeps it. */
export const takeLock = (
  path: string,
  limit: Duration.DurationInput = LOCK_PATIENCE,
): Effect.Effect<void, FileError, FileLock | Scope.Scope> =>
  Effect.gen(function* () {
    const locks = yield* FileLock
    if (yield* locks.tryAcquire(path)) return
    const held = (seconds: number): FileError =>
      new FileError({
        path,
        message: `The lock ${path} did not come free in ${seconds} s. Its holder may be a suspended muster command, which \`lsof\` can name.`,
      })
    yield* bounded(limit, held)(locks.acquire(path))
  })
