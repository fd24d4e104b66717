import type { CursorPrunedError, LogEvent } from "@muster/contracts"
import { Effect, Number, Order, Stream } from "effect"
import type { EventLog, EventPage } from "../log/EventLog.ts"
import { followLoggedEvents, readLoggedEvents, type WorkerEventQuery } from "../workers/events.ts"
import type { SystemError, Workers } from "../workers/Workers.ts"
import { farMachines } from "./locate.ts"
import type { Far } from "./Machines.ts"

/** The events of all machines. Each has its own log, and so its own `seq` and cursor. */

type Cursors = Readonly<Record<string, number>>

/** Which events to read, on this machine and the others. */
export interface FleetEventQuery extends Omit<WorkerEventQuery, "workerId" | "inParts"> {
  /** What `after` is for this machine. Without these, an `after` above 0 leaves the other machines out. */
  readonly cursors?: Cursors
  /** Without a `limit`, older events may be handed over in batches, oldest first. The page then has only the rest. */
  readonly onBatch?: (events: ReadonlyArray<LogEvent>) => Effect.Effect<void>
}

/** Events of all machines, in order of time, and where to go on from on each. */
export interface FleetEventPage extends Omit<EventPage, "hasMore"> {
  /** By machine. That of one which didn't answer stays where it was. */
  readonly cursors: Cursors
}

const covered = ({ after, cursors }: FleetEventQuery): Effect.Effect<ReadonlyArray<Far>> =>
  after && cursors === undefined ? Effect.succeed([]) : farMachines

/** 0 stands for a log of which nothing was seen: it is read from wherever it starts. */
const queryFor = ({ name }: Far, { cursors, since, limit, include }: FleetEventQuery): WorkerEventQuery => ({
  after: new Map(Object.entries(cursors ?? {})).get(name) || undefined,
  since,
  limit,
  include,
})

export const inOrderOfTime = (lists: ReadonlyArray<ReadonlyArray<LogEvent>>): ReadonlyArray<LogEvent> =>
  lists.length === 1 ? lists.flat() : lists.flat().sort(Order.mapInput(Order.string, ({ ts }: LogEvent) => ts))

/** A page of each other machine's events. */
export const readFarEvents = (
  query: FleetEventQuery,
): Effect.Effect<ReadonlyArray<EventPage & { readonly machine: string }>, SystemError | CursorPrunedError> =>
  Effect.flatMap(
    covered(query),
    Effect.forEach(
      (far) => {
        const theirs = queryFor(far, query)
        const unread = { events: [], cursor: theirs.after ?? 0, damagedLines: 0 }
        return Effect.map(far.events.read(theirs), (page) => ({ ...(page ?? unread), machine: far.name }))
      },
      { concurrency: "unbounded" },
    ),
  )

/** One machine's log, as far as it has been read. */
interface Source {
  readonly far: Far | undefined
  /** Read, and not yet given. */
  events: Array<LogEvent>
  cursor: number | undefined
  damagedLines: number
  hasMore: boolean
}

/** A log is read part by part, so that no answer is large and little is held at once. */
const readOn = Effect.fnUntraced(function* (source: Source, { since, limit, include }: FleetEventQuery) {
  const part = { after: source.cursor, since, limit, include, inParts: true }
  const page = source.far ? yield* source.far.events.read(part) : yield* readLoggedEvents(part)
  source.hasMore = page?.hasMore === true && page.cursor > (source.cursor ?? 0)
  source.events = [...(page?.events ?? [])]
  source.cursor = page?.cursor ?? source.cursor
  source.damagedLines += page?.damagedLines ?? 0
})

/** Takes out the events that no part which is still to be read can come before. */
const takeSettled = (sources: ReadonlyArray<Source>): ReadonlyArray<LogEvent> => {
  const [until] = sources.flatMap(({ hasMore, events }) => (hasMore ? (events.at(-1)?.ts ?? "") : [])).sort()
  const isSettled = ({ ts }: LogEvent): boolean => until === undefined || ts <= until
  return inOrderOfTime(sources.map(({ events }) => events.splice(0, events.findLastIndex(isSettled) + 1)))
}

/** The newest `limit` events that are included, after logging the turns that ended while no muster process ran. */
export const readWorkerEvents = (
  query: FleetEventQuery,
): Effect.Effect<FleetEventPage, SystemError | CursorPrunedError, EventLog | Workers> =>
  Effect.gen(function* () {
    const sources = [undefined, ...(yield* covered(query))].map((far): Source => {
      const cursor = far ? queryFor(far, query).after : query.after
      return { far, cursor, events: [], damagedLines: 0, hasMore: true }
    })
    const kept: Array<ReadonlyArray<LogEvent>> = []
    while (sources.some(({ hasMore }) => hasMore)) {
      const drained = sources.filter(({ hasMore, events }) => hasMore && events.length === 0)
      yield* Effect.forEach(drained, (source) => readOn(source, query), { concurrency: "unbounded" })
      const settled = takeSettled(sources)
      if (query.onBatch && sources.some(({ hasMore }) => hasMore)) yield* query.onBatch(settled)
      else kept.push(settled)
    }
    return {
      events: kept.flat().slice(-(query.limit ?? Infinity)),
      cursor: sources[0]?.cursor ?? 0,
      cursors: Object.fromEntries(sources.flatMap(({ far, cursor = 0 }) => (far ? [[far.name, cursor]] : []))),
      damagedLines: Number.sumAll(sources.map(({ damagedLines }) => damagedLines)),
    }
  })

/** Each later event that is included. Those of a machine that was out of reach come when it is back. */
export const followWorkerEvents = (
  query: Omit<FleetEventQuery, "limit">,
): Stream.Stream<LogEvent, SystemError | CursorPrunedError, EventLog | Workers> =>
  Stream.flatMap(covered(query), (machines) =>
    Stream.mergeAll([followLoggedEvents(query), ...machines.map((far) => far.events.follow(queryFor(far, query)))], {
      concurrency: "unbounded",
    }),
  )
