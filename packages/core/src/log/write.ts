import { type Error as PlatformError, FileSystem, Path } from "@effect/platform"
import type { LogEvent, NewEvent, SettingsValues } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { LF } from "../system/lines.ts"
import { isoTime } from "../time.ts"
import { DRAFT_FILE, listArchives, LOG_FILE, nextArchiveName, SPARE_FILE } from "./archives.ts"
import type { LogFailure } from "./errors.ts"
import { emptyLedger, replay, SNAPSHOT, snapshotOf } from "./ledger.ts"
import { MEGABYTE, removeArchives } from "./prune.ts"
import { latestUpTo } from "./query.ts"
import { currentLines, eventsOf, type Line, type LogFiles } from "./scan.ts"

/** The most that a process replays as it starts, unless the snapshot itself is larger: about 250 events. */
const REPLAY_BYTES = 256 * 1024
const HOUR_MS = 60 * 60 * 1000
/** A close is logged first, and needs its worker's record until it has cleaned up. */
const LEAST_RECENT_MS = 5 * 60 * 1000

const encode = (events: ReadonlyArray<LogEvent>): string => events.map((event) => `${JSON.stringify(event)}\n`).join("")

const dayOf = (timestamp: string): string => timestamp.slice(0, 10)

/** On a failure the file is cut back, so that no part of the text stays. */
const appendSynced = (
  path: string,
  text: string,
): Effect.Effect<void, PlatformError.PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const file = yield* (yield* FileSystem.FileSystem).open(path, { flag: "a", mode: 0o600 })
    const { size } = yield* file.stat
    yield* file.writeAll(new TextEncoder().encode(text)).pipe(
      Effect.zipRight(file.sync),
      Effect.tapError(() => file.truncate(size)),
    )
  }).pipe(Effect.scoped)

/**
 * The snapshot is on the disk before any file moves. A process killed between the two renames leaves no current
 * file: readers then find everything in the newest archive, and the next append starts the file.
 */
const startFile = (
  home: string,
  snapshot: LogEvent,
  archiveDay: string | undefined,
): Effect.Effect<void, LogFailure, LogFiles> =>
  Effect.gen(function* () {
    const [fs, { join }] = yield* Effect.all([FileSystem.FileSystem, Path.Path])
    const [current, draft] = [join(home, LOG_FILE), join(home, DRAFT_FILE)]
    yield* fs.remove(draft, { force: true })
    yield* appendSynced(draft, encode([snapshot]))
    if (archiveDay !== undefined) {
      yield* fs.rename(current, join(home, nextArchiveName(yield* listArchives(home), archiveDay)))
    }
    yield* fs.rename(draft, current)
    yield* Effect.scoped(Effect.flatMap(fs.open(home), (folder) => folder.sync))
    yield* removeArchives(home, { apply: true })
  })

/** The log has just been synced, so a spare that is torn or can't be written loses nothing. */
const keepSpare = (home: string, snapshot: LogEvent): Effect.Effect<void, never, LogFiles> =>
  Effect.flatMap(Effect.all([FileSystem.FileSystem, Path.Path]), ([fs, { join }]) =>
    Effect.ignoreLogged(fs.writeFileString(join(home, SPARE_FILE), encode([snapshot]), { mode: 0o600 })),
  )

/** A damaged line may have been an event that someone read, so its number isn't used again. */
const lastSeq = (lines: ReadonlyArray<Line>): number => lines.reduce((seq, { event }) => event?.seq ?? seq + 1, 0)

const isSnapshotDue = ([first, ...rest]: ReadonlyArray<Line>, addedBytes: number): boolean =>
  first === undefined ||
  first.event?.type !== SNAPSHOT ||
  first.isArchived ||
  rest.reduce((sum, { bytes }) => sum + bytes, addedBytes) > Math.max(REPLAY_BYTES, first.bytes)

/** Appends the batch, rotating before it and adding a snapshot after it as needed. The caller holds the log's lock. */
export const writeBatch = (
  home: string,
  settings: SettingsValues["events"],
  batch: ReadonlyArray<NewEvent> | "snapshot",
): Effect.Effect<ReadonlyArray<LogEvent>, LogFailure, LogFiles> =>
  Effect.gen(function* () {
    const reader = yield* FileReader
    const path = (yield* Path.Path).join(home, LOG_FILE)
    const now = yield* Clock.currentTimeMillis
    const ts = isoTime(now)
    const closedSince = now - Math.max(settings.recent_hours * HOUR_MS, LEAST_RECENT_MS)
    let lines = yield* currentLines(home)
    let seq = lastSeq(lines)
    const stamp = ({ type, worker_id, data }: NewEvent): LogEvent => ({ seq: ++seq, ts, type, worker_id, data })
    const latest = eventsOf(lines).reduce((most, event) => Math.max(most, latestUpTo(event)), now)
    const workersAfter = (added: ReadonlyArray<LogEvent>): NewEvent => {
      const snapshot = snapshotOf(replay(emptyLedger, [...eventsOf(lines), ...added]), closedSince)
      return latest > now ? { ...snapshot, data: { ...snapshot.data, latest } } : snapshot
    }

    const size = (yield* reader.stat(path))?.size ?? 0
    const lastDay = dayOf(eventsOf(lines).at(-1)?.ts ?? ts)
    const excess = size - settings.max_size_mb * MEGABYTE
    // The opening snapshot doesn't count, so the file is full only if its first line ends within the excess.
    const isFull = excess > 0 && (yield* reader.read(path, 0, excess))?.includes(LF) === true
    let isTorn = size > 0 && (yield* reader.read(path, size - 1, 1))?.[0] !== LF
    if (size === 0 || isFull || lastDay !== dayOf(ts)) {
      const opening = stamp(workersAfter([]))
      const archiveDay = /^\d{4}-\d\d-\d\d$/.test(lastDay) ? lastDay : dayOf(ts)
      yield* startFile(home, opening, size === 0 ? undefined : archiveDay)
      if (batch === "snapshot") return []
      lines = [{ event: opening, bytes: encode([opening]).length, isArchived: false }]
      isTorn = false
    }

    const events = batch === "snapshot" ? [] : batch.map(stamp)
    const text = encode(events)
    const workers = workersAfter(events)
    const snapshot = batch === "snapshot" || isSnapshotDue(lines, text.length) ? [stamp(workers)] : []
    yield* appendSynced(path, (isTorn ? "\n" : "") + text + encode(snapshot))
    yield* keepSpare(home, { seq, ts, ...workers })
    return events
  })
