import type { CursorPrunedError, LogEvent } from "@muster/contracts"
import { Effect, Stream } from "effect"
import { EventLog, type EventPage, type EventQuery } from "../log/EventLog.ts"
import { SNAPSHOT } from "../log/ledger.ts"
import { type SystemError, Workers } from "./Workers.ts"

/** What happened to this machine's workers. */

export interface WorkerEventQuery extends EventQuery {
  /** Most of the log is updates to records and snapshots, which would bury what people look for. Default: neither. */
  readonly include?: "updates" | "everything"
  /** Only this worker's. */
  readonly workerId?: string
}

const isIncluded = ({ type, worker_id }: LogEvent, { include, workerId }: WorkerEventQuery): boolean =>
  (workerId === undefined || workerId === worker_id) &&
  (include === "everything" || (type !== SNAPSHOT && (include === "updates" || type !== "worker_updated")))

/** The newest `limit` events that are included, after logging the turns that ended while no muster process ran. */
export const readLoggedEvents = (
  query: WorkerEventQuery,
): Effect.Effect<EventPage, SystemError | CursorPrunedError, EventLog | Workers> =>
  Effect.gen(function* () {
    yield* (yield* Workers).list({ machine: null })
    const { after, since, limit, inParts } = query
    // It reads further back only as long as it lacks some.
    for (let depth = limit; ; depth &&= depth * 4) {
      const page = yield* (yield* EventLog).read({ after, since, limit: depth, inParts })
      const events = page.events.filter((event) => isIncluded(event, query))
      if (limit === undefined) return { ...page, events }
      if (events.length >= limit || page.events.length !== depth) return { ...page, events: events.slice(-limit) }
    }
  })

/** Each later event that is included. The workers are watched meanwhile, so that what they do gets logged. */
export const followLoggedEvents = (
  query: Omit<WorkerEventQuery, "limit">,
): Stream.Stream<LogEvent, SystemError | CursorPrunedError, EventLog | Workers> =>
  Stream.flatMap(EventLog, (log) => log.follow({ after: query.after, since: query.since })).pipe(
    Stream.filter((event) => isIncluded(event, query)),
    Stream.merge(Stream.drain(Stream.flatMap(Workers, (workers) => workers.watch({ machine: null })))),
  )
