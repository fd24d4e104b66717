import { Clock, Effect } from "effect"
import { expect, it } from "vitest"
import { EventLog } from "../../log/EventLog.ts"
import { layerMusterMemory } from "../../testing/index.ts"
import { pollWorkerChanges } from "./changes.ts"

it("a poll holds an event whose append was under way, which the next poll would be too late for", () =>
  Effect.gen(function* () {
    const log = yield* EventLog
    const begun = yield* Effect.makeLatch()
    const event = { type: "worker_updated", worker_id: null, data: {} } as const
    yield* Effect.fork(log.appendWith(Effect.as(Effect.zipRight(begun.open, Effect.sleep("1 second")), [event])))
    yield* begun.await
    expect((yield* pollWorkerChanges.handle({ include_snapshots: false })).events).toMatchObject([event])
  }).pipe(Effect.provide(layerMusterMemory()), Effect.runPromise))

it("a poll holds what happened after the clock was set back", () =>
  Effect.gen(function* () {
    const event = { type: "worker_updated", worker_id: null, data: {} } as const
    const real = Clock.make()
    const ahead = Effect.map(real.currentTimeMillis, (now) => now + 3_600_000)
    const poll = (since?: string) => pollWorkerChanges.handle({ include_snapshots: false, since })
    const { poll_ts } = yield* Effect.withClock(poll(), Object.assign(Clock.make(), { currentTimeMillis: ahead }))
    yield* (yield* EventLog).appendWith(Effect.succeed([event]))
    const next = yield* poll(poll_ts)
    expect(next.events).toMatchObject([event])
    expect((yield* poll(next.poll_ts)).events).toEqual([])
  }).pipe(Effect.provide(layerMusterMemory()), Effect.runPromise))
