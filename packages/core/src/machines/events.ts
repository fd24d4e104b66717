import type { EventOptions, LogEvent } from "@muster/contracts"
import { Chunk, Effect, Order, Stream } from "effect"
import type { Workers } from "../workers/Workers.ts"
import { isLinkError, streamOf } from "./outages.ts"
import type { Far } from "./Machines.ts"

/** The events of several machines. Each has its own log, and so its own `seq` and cursor. */

type Events = Pick<Workers["Type"], "events" | "followEvents">

/** 0 stands for a log of which nothing was seen: it is read from wherever it starts. */
const queryFor = ({ name }: Far, { cursors = {}, ...query }: EventOptions): EventOptions => ({
  ...query,
  after: new Map(Object.entries(cursors)).get(name) || undefined,
})

/** Of two events of one time, that of `a` comes first. */
const byTime = <E>(a: Stream.Stream<LogEvent, E>, b: Stream.Stream<LogEvent, E>): Stream.Stream<LogEvent, E> => {
  const keyed = (events: typeof a, rank: number): Stream.Stream<readonly [string, LogEvent], E> =>
    Stream.map(events, (event) => [`${event.ts} ${rank}`, event])
  const same = (event: LogEvent): LogEvent => event
  const merging = { other: keyed(b, 1), onSelf: same, onOther: same, onBoth: same, order: Order.string }
  return Stream.map(Stream.zipAllSortedByKeyWith(keyed(a, 0), merging), ([, event]) => event)
}

export const eventsAcross = (here: Events, machines: ReadonlyArray<Far>): Events => ({
  events: (query = {}) =>
    Effect.gen(function* () {
      const cursors = new Map(machines.map((far) => [far.name, queryFor(far, query).after ?? 0]))
      let [cursor, damagedLines] = [0, 0]
      const eventsOf = (far?: Far): ReturnType<Events["followEvents"]> =>
        streamOf((emit: (batch: ReadonlyArray<LogEvent>) => Effect.Effect<void>) => {
          const reach = (seq: number | undefined): void => {
            if (seq === undefined) return
            if (far) cursors.set(far.name, seq)
            else cursor = seq
          }
          const onBatch: typeof emit = (batch) => Effect.map(emit(batch), () => reach(batch.at(-1)?.seq))
          return (far?.workers ?? here).events({ ...(far ? queryFor(far, query) : query), onBatch }).pipe(
            Effect.flatMap((page) => {
              reach(page.cursor)
              damagedLines += page.damagedLines
              return emit(page.events)
            }),
            Effect.catchIf(isLinkError, ({ message }) => Effect.logWarning(`Warning: ${message}`)),
          )
        }).pipe(Stream.flattenIterables)

      const all = machines.map(eventsOf).reduce(byTime, eventsOf())
      const { limit, onBatch } = query
      const kept = yield* onBatch && limit === undefined
        ? Effect.as(
            Stream.runForEachChunk(all, (chunk) => onBatch(Chunk.toReadonlyArray(chunk))),
            [],
          )
        : Effect.map(Stream.runCollect(all), Chunk.toReadonlyArray)
      return { events: kept.slice(-(limit ?? Infinity)), cursor, cursors: Object.fromEntries(cursors), damagedLines }
    }),
  followEvents: (query = {}) =>
    Stream.mergeAll(
      [here.followEvents(query), ...machines.map((far) => far.workers.followEvents(queryFor(far, query)))],
      {
        concurrency: "unbounded",
      },
    ),
})
