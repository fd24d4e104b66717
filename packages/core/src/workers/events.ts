import type { CursorPrunedError, EventOptions, LogEvent, WorkerEvents } from "@muster/contracts"
import { Effect, Stream } from "effect"
import { EventLog, type EventQuery } from "../log/EventLog.ts"
import { SNAPSHOT } from "../log/ledger.ts"
import { type SystemError, Workers } from "./Workers.ts"

/** What happened to this machine's workers. */

const includedBy =
  ({ include, workerId }: EventOptions) =>
  ({ type, worker_id }: LogEvent): boolean =>
    (workerId === undefined || workerId === worker_id) &&
    (include === "everything" || (type !== SNAPSHOT && (include === "updates" || type !== "worker_updated")))

export const events = (
  query: EventOptions & Pick<EventQuery, "onBatch"> = {},
): Effect.Effect<WorkerEvents, SystemError | CursorPrunedError, EventLog | Workers> =>
  Effect.gen(function* () {
    yield* (yield* Workers).list()
    const { after, since, limit, onBatch } = query
    const isIncluded = includedBy(query)
    const handOver: typeof onBatch = onBatch && ((batch) => onBatch(batch.filter(isIncluded)))
    // It reads further back only as long as it lacks some.
    for (let depth = limit; ; depth &&= depth * 4) {
      const page = yield* (yield* EventLog).read({ after, since, limit: depth, onBatch: handOver })
      const found = page.events.filter(isIncluded)
      if (limit === undefined || found.length >= limit || page.events.length !== depth)
        return { ...page, events: found.slice(-(limit ?? Infinity)), cursors: {} }
    }
  })

/** The workers are watched meanwhile, so that what they do gets logged. */
export const followEvents = (
  query: EventOptions = {},
): Stream.Stream<LogEvent, SystemError | CursorPrunedError, EventLog | Workers> =>
  Stream.flatMap(EventLog, (log) => log.follow({ after: query.after, since: query.since })).pipe(
    Stream.filter(includedBy(query)),
    Stream.merge(Stream.drain(Stream.flatMap(Workers, (workers) => workers.watch()))),
  )
