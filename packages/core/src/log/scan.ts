import { type Error as PlatformError, FileSystem, Path } from "@effect/platform"
import { EventLogError, type FileError, type LogEvent } from "@muster/contracts"
import { Effect, Predicate } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { LF, parseJson } from "../system/lines.ts"
import { listArchives, LOG_FILE, SPARE_FILE } from "./archives.ts"
import { LOG_FORMAT, type RecoverableEvent, SNAPSHOT } from "./ledger.ts"

export type LogFiles = FileSystem.FileSystem | FileReader | Path.Path

/** Most reads want the last few lines; the rest soon reach the largest chunk. */
const CHUNK_BYTES = { first: 16 * 1024, largest: 4 * 1024 * 1024 }

export interface Line {
  /** Undefined if the line is torn or damaged. */
  readonly event: LogEvent | undefined
  readonly bytes: number
  /** It is not in the current file. */
  readonly isArchived: boolean
}

/** Checked by hand, as this runs for each line at each start. */
export const isRecoverableEvent = (value: unknown): value is RecoverableEvent =>
  Predicate.isRecord(value) &&
  Predicate.isString(value.ts) &&
  Predicate.isString(value.type) &&
  (value.worker_id === null || Predicate.isString(value.worker_id)) &&
  Predicate.isRecord(value.data)

const isEvent = (value: unknown): value is LogEvent =>
  isRecoverableEvent(value) && "seq" in value && Number.isSafeInteger(value.seq)

/** Calls `visit` with each line of a file, last first, until it returns false. False if it did. */
const linesBackwards = (
  path: string,
  visit: (event: LogEvent | undefined, bytes: number) => boolean,
): Effect.Effect<boolean, PlatformError.PlatformError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    // One opening, so that a rotation in the meantime can't swap the file.
    const file = yield* (yield* FileSystem.FileSystem).open(path)
    const { size } = yield* file.stat
    const decoder = new TextDecoder()
    let rest = new Uint8Array()
    let isLast = true
    for (let end = Number(size), length = CHUNK_BYTES.first; end > 0;) {
      const start = Math.max(0, end - length)
      const chunk = new Uint8Array(end - start + rest.length)
      yield* file.seek(start, "start")
      yield* file.read(chunk.subarray(0, end - start))
      chunk.set(rest, end - start)
      for (rest = chunk; rest.length > 0;) {
        const lineStart = rest.lastIndexOf(LF) + 1
        if (lineStart === 0 && start > 0) break
        const text = decoder.decode(rest.subarray(lineStart))
        if (text.trim() !== "") {
          const json = parseJson(text)
          const event = isEvent(json) ? json : undefined
          const isBeingWritten = isLast && event === undefined && (yield* file.stat).size !== size
          if (!isBeingWritten && !visit(event, rest.length - lineStart + 1)) return false
        }
        isLast = false
        rest = rest.subarray(0, Math.max(0, lineStart - 1))
      }
      end = start
      length = Math.min(length * 4, CHUNK_BYTES.largest)
    }
    return true
  }).pipe(
    Effect.scoped,
    Effect.catchIf(
      (error) => error._tag === "SystemError" && error.reason === "NotFound",
      () => Effect.succeed(true),
    ),
  )

/**
 * The log's lines, oldest first, back to and with the newest event that `isFarEnough` accepts; all of them if it
 * accepts none. It takes no lock: the archives are listed after the current file is read, so a rotation in between
 * can only show the same events again, and those are passed over. Given an `archive`, it reads that one alone.
 */
export const scanBack = (
  home: string,
  isFarEnough: (event: LogEvent) => boolean,
  archive?: string,
): Effect.Effect<ReadonlyArray<Line>, PlatformError.PlatformError | FileError | EventLogError, LogFiles> =>
  Effect.gen(function* () {
    const { join } = yield* Path.Path
    const lines: Array<Line> = []
    let oldest = Infinity
    const scan = (name: string): ReturnType<typeof linesBackwards> => {
      const [seenFrom, seenLines] = [oldest, lines.length]
      return linesBackwards(join(home, name), (event, bytes) => {
        if (event !== undefined && event.seq >= seenFrom) {
          lines.length = seenLines
          return true
        }
        lines.push({ event, bytes, isArchived: name !== LOG_FILE })
        oldest = event?.seq ?? oldest
        return event === undefined || !isFarEnough(event)
      })
    }
    if ((yield* scan(archive ?? LOG_FILE)) && archive === undefined) {
      for (const { name } of (yield* listArchives(home)).toReversed()) if (!(yield* scan(name))) break
    }
    if (lines.some(({ event }) => event?.type === SNAPSHOT && Number(event.data.format) > LOG_FORMAT)) {
      return yield* new EventLogError({
        reason: "NewerFormat",
        message: `A newer muster wrote the event log in ${home}. Upgrade this one, or set MUSTER_HOME to another folder.`,
      })
    }
    return lines.reverse()
  })

/** Back to the last snapshot that is whole, even if that lies in an archive. */
export const sinceSnapshot = (home: string): ReturnType<typeof scanBack> =>
  scanBack(home, ({ type }) => type === SNAPSHOT)

/**
 * Enough to know every worker: `sinceSnapshot`, unless the current file is missing, empty or damaged. Then the spare
 * snapshot stands in for all lines up to its own number.
 */
export const currentLines = (home: string): ReturnType<typeof scanBack> =>
  Effect.gen(function* () {
    const lines = yield* sinceSnapshot(home)
    const [first] = lines
    if (first?.event?.type === SNAPSHOT && lines.every(({ event, isArchived }) => event && !isArchived)) return lines
    const path = (yield* Path.Path).join(home, SPARE_FILE)
    const text = (yield* Effect.orElseSucceed((yield* FileReader).readText(path), () => undefined)) ?? ""
    const spare = parseJson(text)
    if (!isEvent(spare) || spare.data.format !== LOG_FORMAT) return lines
    // An older muster keeps no spare, and may have written a snapshot since.
    if (first?.event?.type === SNAPSHOT && first.event.seq > spare.seq) return lines
    const covered = lines.findLastIndex(({ event }) => event !== undefined && event.seq <= spare.seq)
    return [{ event: spare, bytes: text.length, isArchived: true }, ...lines.slice(covered + 1)]
  })

export const eventsOf = (lines: ReadonlyArray<Line>): ReadonlyArray<LogEvent> =>
  lines.flatMap(({ event }) => event ?? [])
