import { expect, it } from "@effect/vitest"
import { Effect, Stream, SubscriptionRef } from "effect"
import { latest } from "./latest.ts"

it.scoped("a reader that fell behind gets the newest value, and not those between", () =>
  Effect.gen(function* () {
    const ref = yield* SubscriptionRef.make(0)
    const pull = yield* Stream.toPull(latest(ref))
    const seen = [...(yield* pull)]
    for (let value = 1; value <= 100; value++)
      yield* Effect.zipRight(SubscriptionRef.set(ref, value), Effect.yieldNow())
    while (seen.at(-1) !== 100) seen.push(...(yield* pull))
    expect(seen.length).toBeLessThan(5)
  }),
)
