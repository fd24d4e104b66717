import type { LogEvent, NewEvent } from "@muster/contracts"
import { Deferred, Effect, Layer } from "effect"
import { EventLog, type EventPage, type EventQuery } from "../log/EventLog.ts"
import { emptyLedger, replay, SNAPSHOT, snapshotOf } from "../log/ledger.ts"
import { followPages, select } from "../log/query.ts"
import { nowIso } from "../time.ts"

const PART_LENGTH = 100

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

    const page = (query: EventQuery = {}): EventPage => {
      const selected = select(events, query)
      const end = query.inParts && query.limit === undefined ? selected[PART_LENGTH - 1] : undefined
      return end === undefined
        ? { events: selected, cursor: events.length, damagedLines: 0 }
        : { events: selected.slice(0, PART_LENGTH), cursor: end.seq, damagedLines: 0, hasMore: true }
    }

    return EventLog.of({
      append: (batch) => locked(write(batch)),
      appendWith: (decide) => locked(Effect.flatMap(decide, write)),
      latest: Effect.sync(() => page({ after: events.findLastIndex(({ type }) => type === SNAPSHOT) })),
      read: (query) => Effect.sync(() => page(query)),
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
