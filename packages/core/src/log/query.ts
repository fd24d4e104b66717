import type { LogEvent } from "@muster/contracts"
import { Chunk, Effect, Stream } from "effect"
import type { EventPage, EventQuery } from "./EventLog.ts"
import { SNAPSHOT } from "./ledger.ts"

export const matches =
  ({ after = -Infinity, since }: EventQuery) =>
  ({ seq, ts }: LogEvent): boolean =>
    seq > after && (since === undefined || Date.parse(ts) >= since)

/** A snapshot that is written after the clock was set back has the latest time in the log so far, as `latest`. */
export const latestUpTo = ({ type, ts, data }: LogEvent): number =>
  (type === SNAPSHOT && Number(data.latest)) || Date.parse(ts) || 0

/** Neither this event nor one before it matches. As times can go backwards, only a snapshot tells that of `since`. */
export const isBefore =
  ({ after = -Infinity, since = -Infinity }: EventQuery) =>
  (event: LogEvent): boolean =>
    event.seq <= after || (event.type === SNAPSHOT && latestUpTo(event) < since)

export const select = (events: ReadonlyArray<LogEvent>, query: EventQuery): ReadonlyArray<LogEvent> => {
  const matching = events.filter(matches(query))
  return matching.slice(Math.max(0, matching.length - (query.limit ?? Infinity)))
}

/** Gives page after page. `next` waits for a while when it has no events, so that this doesn't spin. */
export const followPages = <E>(
  first: EventQuery,
  next: (query: EventQuery) => Effect.Effect<EventPage, E>,
): Stream.Stream<LogEvent, E> =>
  Stream.unfoldChunkEffect(first, (query) =>
    Effect.flatMap(next(query), ({ events, cursor }) =>
      Effect.succeedSome([Chunk.unsafeFromArray(events), { after: cursor, since: first.since }] as const),
    ),
  )
