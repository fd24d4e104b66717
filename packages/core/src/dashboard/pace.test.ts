import { expect, it } from "@effect/vitest"
import { Clock, Effect, TestClock } from "effect"
import { paced } from "./pace.ts"

/** The rest after each run but the last, if the runs take these times. */
const rests = (costsMs: Array<number>, { hurried = false } = {}) =>
  Effect.gen(function* () {
    const [starts, hurry] = [new Array<number>(), yield* Effect.makeLatch()]
    const work = Effect.gen(function* () {
      const count = starts.push(yield* Clock.currentTimeMillis)
      if (hurried) yield* hurry.open
      yield* Effect.sleep(costsMs[count - 1] ?? 0)
    })
    yield* Effect.forkScoped(paced(work, hurry))
    while (starts.length <= costsMs.length) yield* TestClock.adjust("5 seconds")
    return costsMs.map((cost, at) => starts[at + 1]! - starts[at]! - cost)
  }).pipe(Effect.scoped)

it.effect("work takes under 1% of a core, and the cheaper it is the more often it runs", () =>
  Effect.gen(function* () {
    let longer = Infinity
    for (const cost of [200, 50, 1]) {
      const rest = (yield* rests([cost]))[0]!
      expect(cost / (cost + rest)).toBeLessThan(0.01)
      expect(rest).toBeLessThan(longer)
      longer = rest
    }
  }),
)

it.effect("work that costs nothing doesn't spin, and the slowest still comes round within minutes", () =>
  Effect.gen(function* () {
    expect((yield* rests([0]))[0]).toBeGreaterThan(1000)
    expect((yield* rests([30_000]))[0]).toBeLessThan(120_000)
  }),
)

it.effect("hurrying brings work forward, but even without end leaves it under a tenth of a core", () =>
  Effect.gen(function* () {
    const usual = (yield* rests([100]))[0]!
    for (const rest of yield* rests([100, 100, 100], { hurried: true })) {
      expect(rest).toBeLessThan(usual / 4)
      expect(100 / (100 + rest)).toBeLessThan(0.1)
    }
  }),
)

it.effect("one slow run hardly slows the pace, many do, and one quick run restores it", () =>
  Effect.gen(function* () {
    const [usual = 0, afterOne, ...later] = yield* rests([20, ...Array(12).fill(200), 20])
    expect(afterOne).toBeLessThan(usual * 2)
    expect(later.at(-2)).toBeGreaterThan(usual * 5)
    expect(later.at(-1)).toBe(usual)
  }),
)
