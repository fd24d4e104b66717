import { FileSystem } from "@effect/platform"
import { SessionIndexError } from "@muster/contracts"
import { Cause, Effect, Option, type Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileLock } from "../../system/FileLock.ts"
import { takeLock } from "../../system/patience.ts"
import { FileReader } from "../../system/FileReader.ts"
import { type Database, Sqlite, SqliteError } from "../../system/Sqlite.ts"

/** Raise it with any change to a table, or to what a parser or meter gives: caches of another version are rebuilt. */
const VERSION = 6
/** The journal is enough against a killed process. What a power cut damages is rebuilt. */
const PRAGMAS = "PRAGMA synchronous = OFF; PRAGMA cache_size = -16000"

/** The holder of the lock may be reading every transcript for the first time. */
const BUILD_PATIENCE = "10 minutes"

export type CacheNeeds = FileLock | FileReader | FileSystem.FileSystem | Settings | Sqlite

/** Gives the work sole use of the database, across processes. If the database fails it, it runs once more on a new one. */
export type UseCache = <A, E, R>(
  work: (database: Database) => Effect.Effect<A, E, R>,
) => Effect.Effect<A, E | SessionIndexError, R>

const surfaced = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | SqliteError, R> =>
  Effect.catchAllCause(effect, (cause): Effect.Effect<never, E | SqliteError> => {
    const defect = Option.getOrUndefined(Cause.dieOption(cause))
    return defect instanceof SqliteError ? Effect.fail(defect) : Effect.failCause(cause)
  })

const prepare = (database: Database, tables: string, wanted: number): void => {
  database.exec(PRAGMAS)
  const version = database.all("PRAGMA user_version")[0]?.[0]
  if (version === 0) database.exec(`BEGIN; ${tables}; PRAGMA user_version = ${wanted}; COMMIT`)
  else if (version !== wanted) throw new SqliteError({ message: "it is of another version" })
}

/**
 * One database in `$MUSTER_HOME/cache`, opened at its first use and kept open until the scope closes. `edition` tells
 * in 20 bits what else its content depends on.
 */
export const makeCache = (
  name: string,
  tables: string,
  edition: () => number = () => 0,
): Effect.Effect<UseCache, never, CacheNeeds | Scope.Scope> =>
  Effect.gen(function* () {
    const { files, fileSystem, lock, settings, sqlite } = yield* Effect.all({
      files: FileReader,
      fileSystem: FileSystem.FileSystem,
      lock: FileLock,
      settings: Settings,
      sqlite: Sqlite,
    })
    const folder = `${settings.home}/cache`
    const path = `${folder}/${name}.db`
    const failure = ({ message }: { readonly message: string }): SessionIndexError =>
      new SessionIndexError({
        message: `Can't use ${path} (${message}). Check its folder's permissions and free space.`,
      })

    let held: { readonly database: Database; readonly identity: string | undefined } | undefined
    const close = Effect.sync(() => {
      held?.database.close()
      held = undefined
    })
    yield* Effect.addFinalizer(() => close)

    const identity = Effect.mapBoth(files.stat(path), { onSuccess: (info) => info?.identity, onFailure: failure })
    const open = Effect.gen(function* () {
      // Another process may have deleted or rebuilt it.
      if (held !== undefined && held.identity === (yield* identity)) return held.database
      yield* close
      // It holds what people wrote, so it is made private before SQLite opens it.
      yield* Effect.mapError(
        fileSystem.writeFileString(path, "", { flag: "a", mode: 0o600 }),
        (e) => new SqliteError(e),
      )
      const database = yield* sqlite.open(path)
      held = { database, identity: yield* identity }
      prepare(database, tables, edition() * 1000 + VERSION)
      return database
    })

    const discard = (cause: SqliteError): Effect.Effect<void, SessionIndexError> =>
      Effect.logDebug(`Rebuilding ${path}: ${cause.message}`).pipe(
        Effect.zipRight(close),
        Effect.zipRight(Effect.forEach([`${path}-journal`, path], (it) => fileSystem.remove(it, { force: true }))),
        Effect.mapError(failure),
      )

    const locked = fileSystem
      .makeDirectory(folder, { recursive: true, mode: 0o700 })
      .pipe(
        Effect.zipRight(takeLock(`${folder}/${name}.lock`, BUILD_PATIENCE)),
        Effect.provideService(FileLock, lock),
        Effect.mapError(failure),
      )

    return (work) => {
      const attempt = surfaced(Effect.flatMap(open, work))
      const isSqlite = (error: unknown): error is SqliteError => error instanceof SqliteError
      return Effect.scoped(
        Effect.zipRight(locked, attempt).pipe(
          Effect.catchIf(isSqlite, (cause) => Effect.zipRight(discard(cause), attempt)),
          Effect.catchIf(isSqlite, (cause) => Effect.zipRight(close, failure(cause))),
        ),
      )
    }
  })
