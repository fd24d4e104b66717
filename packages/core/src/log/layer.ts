import { FileSystem, Path } from "@effect/platform"
import { CursorPrunedError, type EventLogError, type LogEvent, type NewEvent } from "@muster/contracts"
import { Context, Effect, Layer, Scope } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { takeLock } from "../system/patience.ts"
import { stampOf } from "../system/stamp.ts"
import { withLightSpan } from "../tracing.ts"
import { listArchives, LOCK_FILE, LOG_FILE } from "./archives.ts"
import { type LogFailure, toLogError } from "./errors.ts"
import { EventLog, type EventPage, type EventQuery } from "./EventLog.ts"
import { followPages, isBefore, matches, select } from "./query.ts"
import { currentLines, eventsOf, type Line, type LogFiles, scanBack } from "./scan.ts"
import { writeBatch } from "./write.ts"

/** How late a follower is where the file system reports no changes. */
const FOLLOW_POLL = "1 second"

const pageOf = (lines: ReadonlyArray<Line>, query: EventQuery): EventPage => {
  const events = eventsOf(lines)
  return { events: select(events, query), cursor: events.at(-1)?.seq ?? 0, damagedLines: lines.length - events.length }
}

/** Each damaged line accounts for one missing number; any more were pruned. */
const prunedAfter = (lines: ReadonlyArray<Line>, query: EventQuery): CursorPrunedError | undefined => {
  const damaged = lines.findIndex(({ event }) => event !== undefined)
  const oldest = lines[damaged]?.event
  if (query.after === undefined || oldest === undefined || !matches(query)(oldest)) return undefined
  if (oldest.seq - damaged <= query.after + 1 || lines.length > (query.limit ?? Infinity)) return undefined
  return new CursorPrunedError({
    oldest: oldest.seq,
    message: `The events after ${query.after} have been pruned. The log now starts at ${oldest.seq}: read on after ${oldest.seq - 1}.`,
  })
}

const make = Effect.gen(function* () {
  const [fs, reader, paths] = yield* Effect.all([FileSystem.FileSystem, FileReader, Path.Path])
  const [{ home, current }, locks] = yield* Effect.all([Settings, FileLock])
  const files = Context.make(FileSystem.FileSystem, fs).pipe(
    Context.add(FileReader, reader),
    Context.add(Path.Path, paths),
  )
  const onDisk = <A, R>(
    effect: Effect.Effect<A, LogFailure, R>,
  ): Effect.Effect<A, EventLogError, Exclude<R, LogFiles>> =>
    Effect.mapError(Effect.provide(effect, files), toLogError(home))

  const lock = onDisk(
    Effect.zipRight(fs.makeDirectory(home, { recursive: true, mode: 0o700 }), takeLock(paths.join(home, LOCK_FILE))),
  ).pipe(Effect.provideService(FileLock, locks))
  const locked = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | EventLogError, R> =>
    Effect.scopedWith((scope) => Effect.zipRight(Scope.extend(lock, scope), effect))

  const write = (batch: ReadonlyArray<NewEvent> | "snapshot"): Effect.Effect<ReadonlyArray<LogEvent>, EventLogError> =>
    batch.length === 0
      ? Effect.succeed([])
      : Effect.uninterruptible(onDisk(Effect.flatMap(current, ({ events }) => writeBatch(home, events, batch))))

  /** The file's state when `cursor` was last found to be its end: one `stat` tells that it still is. */
  let end: { readonly version: string; readonly cursor: number } | undefined

  const read = (query: EventQuery = {}): Effect.Effect<EventPage, EventLogError | CursorPrunedError> =>
    Effect.gen(function* () {
      const info = yield* onDisk(reader.stat(paths.join(home, LOG_FILE)))
      const version = info && stampOf(info)
      if (end !== undefined && end.version === version && end.cursor === query.after) {
        return { events: [], cursor: end.cursor, damagedLines: 0 }
      }
      const [isWanted, isPast] = [matches(query), isBefore(query)]
      let wanted = query.limit ?? Infinity
      const lines = yield* onDisk(scanBack(home, (event) => isPast(event) || (isWanted(event) && wanted-- <= 0)))
      const pruned = prunedAfter(lines, query)
      if (pruned !== undefined) return yield* pruned
      const page = pageOf(lines, query)
      if (version !== undefined) end = { version, cursor: page.cursor }
      return page
    })

  /** A batch is an archive, so that little is held at once. */
  const readInBatches = ({ onBatch, ...query }: EventQuery = {}): ReturnType<typeof read> =>
    Effect.gen(function* () {
      if (onBatch === undefined || query.limit !== undefined) return yield* read(query)
      let damagedLines = 0
      for (const { name } of yield* onDisk(listArchives(home))) {
        const lines = yield* onDisk(scanBack(home, isBefore(query), name))
        const page = pageOf(lines, query)
        if (page.events.length === 0) continue
        yield* prunedAfter(lines, query) ?? onBatch(page.events)
        query.after = page.cursor
        damagedLines += page.damagedLines
      }
      const rest = yield* read(query)
      return { ...rest, damagedLines: damagedLines + rest.damagedLines }
    })

  const readOrWait = (query: EventQuery): ReturnType<typeof read> =>
    Effect.gen(function* () {
      const changed = yield* Effect.makeLatch()
      yield* reader.watch([home], () => changed.unsafeOpen())
      const page = yield* read(query)
      if (page.events.length === 0) yield* Effect.timeoutOption(changed.await, FOLLOW_POLL)
      return page
    }).pipe(Effect.scoped)

  return EventLog.of({
    append: (events) => Effect.withSpan(locked(write(events)), "EventLog.append"),
    appendWith: (decide) => Effect.withSpan(locked(Effect.flatMap(decide, write)), "EventLog.appendWith"),
    latest: Effect.map(onDisk(currentLines(home)), (lines) => pageOf(lines, {})).pipe(withLightSpan("EventLog.latest")),
    read: (query) => readInBatches(query).pipe(withLightSpan("EventLog.read")),
    follow: (query = {}) => followPages(query, readOrWait),
    snapshot: Effect.withSpan(Effect.asVoid(locked(write("snapshot"))), "EventLog.snapshot"),
  })
})

/** The log as `events.jsonl` and its archives in muster's home. */
export const layerEventLog: Layer.Layer<EventLog, never, Settings | FileLock | LogFiles> = Layer.effect(EventLog, make)
