import { type CursorPrunedError, type LogEvent, type WorkerId, WorkerNotFoundError } from "@muster/contracts"
import { Effect, Stream } from "effect"
import { EventLog, type EventPage, type EventQuery } from "../log/EventLog.ts"
import { SNAPSHOT } from "../log/ledger.ts"
import { type SystemError, Workers } from "../workers/Workers.ts"

/** Acts on each worker, and gives the failures and the results. One that fails doesn't hold up the others. */
export const forEachWorker = <A, E, R>(
  refs: ReadonlyArray<string>,
  act: (ref: string) => Effect.Effect<A, E, R>,
): Effect.Effect<readonly [failures: ReadonlyArray<E>, done: ReadonlyArray<A>], never, R> =>
  // Each agent takes a core for a second or two as it starts or ends.
  Effect.partition(refs, act, { concurrency: 3 })

/** What "resume all" means. A swarm's instances are left out: it comes back as a whole, through `restoreSwarm`. */
export const workersToResume: Effect.Effect<ReadonlyArray<WorkerId>, SystemError, Workers> = Effect.map(
  Effect.flatMap(Workers, (workers) => workers.list()),
  (workers) => workers.filter(({ state, swarm }) => state === "stopped" && !swarm).map(({ id }) => id),
)

/** Of the workers with a pane that need a person, the one that has waited longest. */
export const longestWaiting: Effect.Effect<string, SystemError | WorkerNotFoundError, Workers> = Effect.gen(
  function* () {
    const [first] = (yield* (yield* Workers).list())
      .filter(({ state, terminalId }) => state === "waiting" && terminalId !== null)
      .sort((a, b) => a.stateSince.localeCompare(b.stateSince))
    const message = "No worker is waiting in a terminal. Name the one to attach to."
    return first?.id ?? (yield* new WorkerNotFoundError({ ref: "", message }))
  },
)

export interface WorkerEventQuery extends EventQuery {
  /** Most of the log is updates to records and snapshots, which would bury what people look for. Default: neither. */
  readonly include?: "updates" | "everything"
}

const isIncluded = ({ type }: LogEvent, { include }: WorkerEventQuery): boolean =>
  include === "everything" || (type !== SNAPSHOT && (include === "updates" || type !== "worker_updated"))

/** The newest `limit` events that are included, after logging the turns that ended while no muster process ran. */
export const readWorkerEvents = (
  query: WorkerEventQuery,
): Effect.Effect<EventPage, SystemError | CursorPrunedError, EventLog | Workers> =>
  Effect.gen(function* () {
    yield* (yield* Workers).list()
    const { after, since, limit } = query
    // It reads further back only as long as it lacks some.
    for (let depth = limit; ; depth &&= depth * 4) {
      const page = yield* (yield* EventLog).read({ after, since, limit: depth })
      const events = page.events.filter((event) => isIncluded(event, query))
      if (limit === undefined) return { ...page, events }
      if (events.length >= limit || page.events.length !== depth) return { ...page, events: events.slice(-limit) }
    }
  })

/** Each later event that is included. The workers are watched meanwhile, so that what they do gets logged. */
export const followWorkerEvents = (
  query: Omit<WorkerEventQuery, "limit">,
): Stream.Stream<LogEvent, SystemError | CursorPrunedError, EventLog | Workers> =>
  Stream.flatMap(EventLog, (log) => log.follow({ after: query.after, since: query.since })).pipe(
    Stream.filter((event) => isIncluded(event, query)),
    Stream.merge(Stream.drain(Stream.flatMap(Workers, (workers) => workers.watch()))),
  )
