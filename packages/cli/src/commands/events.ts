import { LogEvent, SwarmMembership } from "@muster/contracts"
import { EventLog, type EventPage, type EventQuery, Workers } from "@muster/core"
import { object, string } from "@muster/core/agents/json"
import { SNAPSHOT } from "@muster/core/log/ledger"
import { layerControl } from "@muster/node/control"
import { Effect, Schema, Stream } from "effect"
import { type Failure, type OutputOptions, remark, runCommand, show } from "../output/run.ts"
import { placeInSwarm } from "../output/swarms.ts"
import { localTime, oneLine, table } from "../output/text.ts"

interface EventsOptions extends OutputOptions, EventQuery {
  readonly all?: boolean
  readonly follow?: boolean
}

/** The whole log may hold 200 MB. */
const DEFAULT_LIMIT = 1000
/** A follower can't know its columns' widths ahead, so it takes those that most rows fit. */
const FOLLOW_WIDTHS = [6, 19, 12, 8]

const EventList = Schema.Struct({ events: Schema.Array(LogEvent), cursor: Schema.Int, damagedLines: Schema.Int })

const detailOf = ({ type, data }: LogEvent): string =>
  [
    data.outcome,
    data.reason,
    type === "worker_started" && Schema.is(SwarmMembership)(data.swarm) && placeInSwarm(data.swarm),
    type === "worker_waiting" && object(data.waiting_for).summary,
    (type === "worker_stopped" || data.outcome === "failed") && data.last_error,
  ]
    .flatMap((detail) => string(detail) ?? [])
    .join(": ")

const rowOf = (event: LogEvent): ReadonlyArray<string> => [
  String(event.seq),
  localTime(event.ts),
  oneLine(string(event.data.name) ?? event.worker_id ?? "", 40),
  oneLine(event.type.replace(/^worker_/, ""), 40),
  oneLine(detailOf(event), 80),
]

/** Most of the log is updates to records, which would bury what people look for. */
const isShown = ({ type }: LogEvent, { json, all }: EventsOptions): boolean =>
  json === true || (type !== SNAPSHOT && (all === true || type !== "worker_updated"))

/** The newest `limit` events that are shown. It reads further back only as long as it lacks some. */
const readShown = (
  options: EventsOptions,
  limit: number | undefined,
  depth: number | undefined = limit,
): Effect.Effect<EventPage, Failure, EventLog> =>
  Effect.gen(function* () {
    const page = yield* (yield* EventLog).read({ after: options.after, since: options.since, limit: depth })
    const events = page.events.filter((event) => isShown(event, options))
    if (limit === undefined) return { ...page, events }
    const lacksSome = events.length < limit && page.events.length === depth
    return lacksSome ? yield* readShown(options, limit, depth * 4) : { ...page, events: events.slice(-limit) }
  })

const asTable = ({ events }: typeof EventList.Type): string => {
  const rows = events.map(rowOf)
  return rows.length === 0 ? "No events." : table(["SEQ", "TIME", "WORKER", "EVENT", "DETAIL"], rows)
}

const asLine = (event: LogEvent): string =>
  rowOf(event)
    .map((cell, at) => cell.padEnd(FOLLOW_WIDTHS[at] ?? 0))
    .join("  ")
    .trimEnd()

export const events = (options: EventsOptions): Promise<void> =>
  runCommand(
    options,
    Effect.gen(function* () {
      const [log, workers] = yield* Effect.all([EventLog, Workers])
      const { after, since } = options
      const isCapped = (options.limit ?? after ?? since) === undefined
      // Logs the turns that ended while no muster process ran.
      yield* workers.list()
      const page = yield* readShown(options, isCapped ? DEFAULT_LIMIT : options.limit || undefined)
      if (page.damagedLines > 0) yield* remark(`Torn or damaged lines that were passed over: ${page.damagedLines}.`)
      if (isCapped && page.events.length === DEFAULT_LIMIT) {
        yield* remark(`These are the newest ${DEFAULT_LIMIT} events. --since or --limit gives more.`)
      }
      if (!options.follow) return yield* show(options, EventList, page, asTable)
      yield* Stream.fromIterable(page.events).pipe(
        Stream.concat(log.follow({ after: page.cursor, since })),
        Stream.filter((event) => isShown(event, options)),
        Stream.merge(Stream.drain(workers.watch())),
        Stream.runForEach((event) => show(options, LogEvent, event, asLine)),
      )
    }).pipe(Effect.provide(layerControl())),
  )
