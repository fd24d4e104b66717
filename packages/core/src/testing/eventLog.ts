import type { LogEvent, NewEvent } from "@muster/contracts"
import { Array, Deferred, Effect, Layer } from "effect"
import { EventLog, type EventPage, type EventQuery } from "../log/EventLog.ts"
import { emptyLedger, replay, SNAPSHOT, snapshotOf } from "../log/ledger.ts"
import { followPages, select } from "../log/query.ts"
import { nowIso } from "../time.ts"

const BATCH_LENGTH = 100

/** The log as an array. It takes a snapshot only when asked, and never prunes or forgets a closed worker. */
export const layerEventLogMemory: Layer.Layer<EventLog> = Layer.effect(
  EventLog,
  Effect.gen(function* () {
    const events: Array<LogEvent> = []
    const locked = (yield* Effect.makeSemaphore(1)).withPermits(1)
    let grown = yield* Deferred.make<void>()

    const write = (batch: ReadonlyArray<NewEvent>): Effect.Effect<ReadonlyArray<LogEvent>> =>
      Effect.gen(function* () {
        const ts = yield* nowIso
        const added = batch.map((event, at) => ({ seq: events.length + at + 1, ts, ...structuredClone(event) }))
        const [waiting, next] = [grown, yield* Deferred.make<void>()]
        for (const event of added) events.push(event)
        grown = next
        yield* Deferred.succeed(waiting, undefined)
        return added
      }).pipe(Effect.uninterruptible)

    const page = (query: EventQuery): EventPage => ({
      events: select(events, query),
      cursor: events.length,
      damagedLines: 0,
    })

    return EventLog.of({
      append: (batch) => locked(write(batch)),
      appendWith: (decide) => locked(Effect.flatMap(decide, write)),
      latest: Effect.sync(() => page({ after: events.findLastIndex(({ type }) => type === SNAPSHOT) })),
      read: ({ onBatch, ...query } = {}) =>
        Effect.suspend(() => {
          const whole = page(query)
          if (onBatch === undefined || query.limit !== undefined) return Effect.succeed(whole)
          const batches = Array.chunksOf(whole.events, BATCH_LENGTH)
          return Effect.as(Effect.forEach(batches.slice(0, -1), onBatch), { ...whole, events: batches.at(-1) ?? [] })
        }),
      follow: (first = {}) =>
        followPages(first, (query) =>
          Effect.suspend(() => {
            const found = page(query)
            return Effect.as(found.events.length === 0 ? grown : Effect.void, found)
          }),
        ),
      snapshot: locked(Effect.suspend(() => write([snapshotOf(replay(emptyLedger, events), -Infinity)]))),
    })
  }),
)
