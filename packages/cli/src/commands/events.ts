import { type EventOptions, fullName, Limit, LogEvent, SwarmMembership } from "@muster/contracts"
import { type EventQuery, Json, Workers } from "@muster/core"
import { Effect, Schema, Stream } from "effect"
import { jsonInParts, type OutputOptions, remark, show } from "../output/run.ts"
import { placeInSwarm } from "../output/swarms.ts"
import { localTime, oneLine, table } from "../output/text.ts"
import { limitOf } from "../output/workers.ts"
import { withWorkers, workers } from "./withWorkers.ts"

interface EventsOptions extends OutputOptions, Omit<EventQuery, "after"> {
  readonly after?: Pick<EventOptions, "after" | "cursors">
  readonly all?: boolean
  readonly follow?: boolean
}

/** The whole log may hold 200 MB. */
const DEFAULT_LIMIT = 1000
/** A follower can't know its columns' widths ahead, so it takes those that most rows fit. */
const FOLLOW_WIDTHS = [6, 19, 12, 8]

const EventList = Schema.Struct({
  events: Schema.Array(LogEvent),
  cursor: Schema.Int,
  damagedLines: Schema.Int,
  /** With other machines: what `--after` takes to go on from here on all of them. */
  next: Schema.optional(Schema.String),
})

const detailOf = ({ type, data }: LogEvent): string =>
  [
    data.outcome,
    data.reason,
    data.outcome === "failed" && data.cause !== "limit" && data.cause !== "other" && data.cause,
    type === "worker_idle" && Schema.is(Limit)(data.limit) && limitOf(data.limit),
    type === "worker_started" && Schema.is(SwarmMembership)(data.swarm) && placeInSwarm(data.swarm),
    type === "worker_waiting" && Json.object(data.waiting_for).summary,
    (type === "worker_stopped" || data.outcome === "failed") && data.last_error,
  ]
    .flatMap((detail) => Json.string(detail) ?? [])
    .join(": ")

const rowOf = (event: LogEvent): ReadonlyArray<string> => [
  String(event.seq),
  localTime(event.ts),
  oneLine(
    fullName({ name: Json.string(event.data.name) ?? event.worker_id ?? "", machine: event.machine ?? null }),
    40,
  ),
  oneLine(event.type.replace(/^worker_/, ""), 40),
  oneLine(detailOf(event), 80),
]

const asTable = ({ events }: typeof EventList.Type): string => {
  const rows = events.map(rowOf)
  return rows.length === 0 ? "No events." : table(["SEQ", "TIME", "WORKER", "EVENT", "DETAIL"], rows)
}

const asLine = (event: LogEvent): string =>
  rowOf(event)
    .map((cell, at) => cell.padEnd(FOLLOW_WIDTHS[at] ?? 0))
    .join("  ")
    .trimEnd()

export const events = withWorkers(function* (options: EventsOptions) {
  const { after: { after, cursors } = {}, since } = options
  const isCapped = (options.limit ?? after ?? since) === undefined
  const include = options.json ? "everything" : options.all ? "updates" : undefined
  const limit = isCapped ? DEFAULT_LIMIT : options.limit || undefined
  const printEach = Effect.forEach((event: LogEvent) => show(options, LogEvent, event, asLine))
  const parts = options.json && !options.follow ? jsonInParts(EventList, "events", LogEvent) : undefined
  const onBatch = options.follow ? printEach : parts?.batch
  const page = yield* workers.events({ after, cursors, since, limit, include, onBatch })
  if (page.damagedLines > 0) yield* remark(`Torn or damaged lines that were passed over: ${page.damagedLines}.`)
  if (isCapped && page.events.length === DEFAULT_LIMIT) {
    yield* remark(`These are the newest ${DEFAULT_LIMIT} events. --since or --limit gives more.`)
  }
  const far = Object.entries(page.cursors).map(([machine, cursor]) => `,${machine}=${cursor}`)
  const next = far.length > 0 ? `${page.cursor}${far.join("")}` : undefined
  if (!options.follow)
    return yield* parts?.end({ ...page, next }) ?? show(options, EventList, { ...page, next }, asTable)
  const later = { after: page.cursor, cursors: next ? page.cursors : undefined, since, include } as const
  yield* Stream.fromIterable(page.events).pipe(
    Stream.concat((yield* Workers).followEvents(later)),
    Stream.runForEach((event) => show(options, LogEvent, event, asLine)),
  )
})
