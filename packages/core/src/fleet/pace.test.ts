import { expect, it } from "@effect/vitest"
import { Clock, Effect, TestClock } from "effect"
import { paced } from "./pace.ts"

/** When the first three runs start, if each takes `costMs`. */
const starts = (costMs: number, hurried: boolean) =>
  Effect.gen(function* () {
    const [times, hurry, origin] = [new Array<number>(), yield* Effect.makeLatch(), yield* Clock.currentTimeMillis]
    const work = Effect.gen(function* () {
      times.push((yield* Clock.currentTimeMillis) - origin)
      if (hurried) yield* hurry.open
      yield* Effect.sleep(costMs)
    })
    yield* Effect.forkScoped(paced(work, hurry))
    yield* TestClock.adjust("1 minute")
    return times.slice(0, 3)
  }).pipe(Effect.scoped)

it.effect("work rests a hundred times its length, between 2 and 20 seconds, and a quarter of that when hurried", () =>
  Effect.gen(function* () {
    expect(yield* starts(1, false)).toEqual([0, 2001, 4002])
    expect(yield* starts(100, false)).toEqual([0, 10_100, 20_200])
    expect(yield* starts(1000, false)).toEqual([0, 21_000, 42_000])
    expect(yield* starts(100, true)).toEqual([0, 2600, 5200])
  }),
)
