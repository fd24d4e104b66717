import { FileSystem, Path } from "@effect/platform"
import type { EventLogError, PruneReport } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import { takeLock } from "../system/patience.ts"
import { FileReader } from "../system/FileReader.ts"
import { listArchives, LOCK_FILE } from "./archives.ts"
import { type LogFailure, toLogError } from "./errors.ts"
import { type LogFiles, sinceSnapshot } from "./scan.ts"

export const MEGABYTE = 1024 * 1024
const DAY_MS = 24 * 60 * 60 * 1000

export interface PruneOptions {
  /** Also remove the archives of days before the last so many. */
  readonly keepDays?: number
  /** Default: 200. */
  readonly maxTotalSizeMb?: number
  /** Without it, nothing is removed. */
  readonly apply?: boolean
}

/** Oldest first, so that what remains has no gap. To apply it, the caller holds the log's lock. */
export const removeArchives = (
  home: string,
  { keepDays = Infinity, maxTotalSizeMb = 200, apply = false }: PruneOptions,
): Effect.Effect<PruneReport, LogFailure, LogFiles> =>
  Effect.gen(function* () {
    const [fs, reader, { join }] = yield* Effect.all([FileSystem.FileSystem, FileReader, Path.Path])
    const now = yield* Clock.currentTimeMillis
    const all = yield* Effect.forEach(yield* listArchives(home), ({ name, day }) =>
      Effect.map(reader.stat(join(home, name)), (info) => ({ path: join(home, name), day, bytes: info?.size ?? 0 })),
    )
    // Where the current file's snapshot is damaged or missing, the newest archives are what knows the workers.
    const neededBytes = (yield* sinceSnapshot(home)).reduce((sum, line) => sum + (line.isArchived ? line.bytes : 0), 0)
    let keptBytes = all.reduce((sum, { bytes }) => sum + bytes, 0)
    const archives = []
    for (const { path, day, bytes } of all) {
      const isOld = Date.parse(day) + (keepDays + 1) * DAY_MS <= now
      if (keptBytes - bytes < neededBytes || (!isOld && keptBytes <= maxTotalSizeMb * MEGABYTE)) break
      if (apply) yield* fs.remove(path, { force: true })
      archives.push({ path, bytes })
      keptBytes -= bytes
    }
    return { archives, keptBytes, applied: apply }
  })

/** Removes old archives of the log. It writes nothing, so it works on a full disk, and it never forgets a worker. */
export const pruneEvents = (
  options: PruneOptions = {},
): Effect.Effect<PruneReport, EventLogError, Settings | FileLock | LogFiles> =>
  Effect.flatMap(Settings, ({ home }) =>
    Effect.gen(function* () {
      if (options.apply && (yield* listArchives(home)).length > 0) {
        yield* takeLock((yield* Path.Path).join(home, LOCK_FILE))
      }
      return yield* removeArchives(home, options)
    }).pipe(Effect.scoped, Effect.mapError(toLogError(home)), Effect.withSpan("pruneEvents")),
  )
