import { Duration, Effect } from "effect"

/** Resting this many times as long as it works, a loop takes 0.4% of a core, whatever the size of the machine. */
const REST_FACTOR = 250
const MIN_REST_MS = 4000
const MAX_REST_MS = 60_000

/** The part of a rest that nothing cuts short. */
const SURE_REST = 0.0625

/** Repeats work whose cost isn't known beforehand, as often as can be afforded. Opening `hurry` brings it forward. */
export const paced = <R>(work: Effect.Effect<void, never, R>, hurry: Effect.Latch): Effect.Effect<never, never, R> => {
  let costMs = Infinity
  return Effect.gen(function* () {
    yield* hurry.close
    const [took] = yield* Effect.timed(work)
    // One slow run mostly means that the machine was busy, so the estimate falls at once but rises by steps.
    costMs = Math.min(Duration.toMillis(took), Math.ceil(costMs * 1.25) + 1)
    const restMs = Math.min(Math.max(costMs * REST_FACTOR, MIN_REST_MS), MAX_REST_MS)
    yield* Effect.sleep(restMs * SURE_REST)
    yield* Effect.timeoutOption(hurry.await, restMs * (1 - SURE_REST))
  }).pipe(Effect.forever)
}
