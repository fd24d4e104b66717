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
export interface FleetEventQuery extends Omit<WorkerEventQuery, "workerId"> {
  /** What `after` is for this machine. Without these, an `after` above 0 leaves the other machines out. */
  readonly cursors?: Cursors
}

/** Events of all machines, in order of time, and where to go on from on each. */
export interface FleetEventPage extends EventPage {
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

/** The other machines' part of `readWorkerEvents`. */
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

/** The newest `limit` events that are included, after logging the turns that ended while no muster process ran. */
export const readWorkerEvents = (
  query: FleetEventQuery,
): Effect.Effect<FleetEventPage, SystemError | CursorPrunedError, EventLog | Workers> =>
  Effect.gen(function* () {
    // The events of several machines are put in order of time, which takes all of them.
    const onBatch = (yield* covered(query)).length === 0 ? query.onBatch : undefined
    const [far, own] = yield* Effect.zip(readFarEvents(query), readLoggedEvents({ ...query, onBatch }), {
      concurrent: true,
    })
    const pages = [own, ...far]
    return {
      events: inOrderOfTime(pages.map(({ events }) => events)).slice(-(query.limit ?? Infinity)),
      cursor: own.cursor,
      cursors: Object.fromEntries(far.map(({ machine, cursor }) => [machine, cursor])),
      damagedLines: Number.sumAll(pages.map(({ damagedLines }) => damagedLines)),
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
