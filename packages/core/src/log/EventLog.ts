import type { CursorPrunedError, EventLogError, LogEvent, NewEvent } from "@muster/contracts"
import { Context, type Effect, type Stream } from "effect"

/** Which events to read. */
export interface EventQuery {
  /** Only events after this `seq`. */
  readonly after?: number
  /** Only events appended at or after this time, in epoch milliseconds. */
  readonly since?: number
  /** Only the newest so many. */
  readonly limit?: number
  /** Without a `limit`, `read` may hand over older events in batches, oldest first. The page then has only the rest. */
  readonly onBatch?: (events: ReadonlyArray<LogEvent>) => Effect.Effect<void>
}

/** Events, and where to go on from. */
export interface EventPage {
  readonly events: ReadonlyArray<LogEvent>
  /** The log's last `seq`. Pass it as `after` to go on from here. */
  readonly cursor: number
  /** Torn or damaged lines that were passed over. */
  readonly damagedLines: number
}

/**
 * The truth about workers, shared by any number of processes. Readers take no lock and write nothing.
 * An `EventLogError`'s `reason` tells a full disk, a newer format and broken settings from other trouble.
 */
export class EventLog extends Context.Tag("muster/EventLog")<
  EventLog,
  {
    /** Appends the batch with nothing between its events, and syncs it before it returns. */
    readonly append: (events: ReadonlyArray<NewEvent>) => Effect.Effect<ReadonlyArray<LogEvent>, EventLogError>
    /** Runs `decide` while no one else can append, and appends what it returns. It may read the log. */
    readonly appendWith: <E, R>(
      decide: Effect.Effect<ReadonlyArray<NewEvent>, E, R>,
    ) => Effect.Effect<ReadonlyArray<LogEvent>, E | EventLogError, R>
    /** The last snapshot, if there is one, and all that follows: enough to know every worker. */
    readonly latest: Effect.Effect<EventPage, EventLogError>
    /** Crosses rotations with no gap or repeat, and fails if what follows `after` was pruned. Cheap when nothing is new. */
    readonly read: (query?: EventQuery) => Effect.Effect<EventPage, EventLogError | CursorPrunedError>
    /** What `read` gives, then each event as it is appended. */
    readonly follow: (query?: EventQuery) => Stream.Stream<LogEvent, EventLogError | CursorPrunedError>
    /** Appends a snapshot of the workers now. Appends also do so as needed. */
    readonly snapshot: Effect.Effect<void, EventLogError>
  }
>() {}
