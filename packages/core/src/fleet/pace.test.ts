import { expect, it } from "@effect/vitest"
import { Clock, Effect, TestClock } from "effect"
import { paced } from "./pace.ts"

/** When the first two runs start, if each takes `costMs`. */
const starts = (costMs: number, hurried: boolean) =>
  Effect.gen(function* () {
    const [times, hurry, origin] = [new Array<number>(), yield* Effect.makeLatch(), yield* Clock.currentTimeMillis]
    const work = Effect.gen(function* () {
      times.push((yield* Clock.currentTimeMillis) - origin)
      if (hurried) yield* hurry.open
      yield* Effect.sleep(costMs)
    })
    yield* Effect.forkScoped(paced(work, hurry))
    while (times.length < 2) yield* TestClock.adjust("5 seconds")
    return times.slice(0, 2)
  }).pipe(Effect.scoped)

it.effect("work rests 250 times its length, between 4 and 60 seconds, and a sixteenth of that when hurried", () =>
  Effect.gen(function* () {
    expect(yield* starts(1, false)).toEqual([0, 4001])
    expect(yield* starts(100, false)).toEqual([0, 25_100])
    expect(yield* starts(1000, false)).toEqual([0, 61_000])
    expect(yield* starts(64, true)).toEqual([0, 1064])
  }),
)
