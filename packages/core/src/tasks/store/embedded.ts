import type { FileSystem } from "@effect/platform"
import { TaskStoreError } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { appendPrivate, makePrivateFolder } from "../../system/privateFiles.ts"
import { type Database, Sqlite, SqliteError } from "../../system/Sqlite.ts"
import { dependencies } from "../../tracing.ts"
import type { TaskStoreService } from "../TaskStore.ts"
import type { SqlRow } from "./rows.ts"
import { type Dialect, makeSqlStore, migrations, type RunSql, TOO_NEW } from "./sql.ts"

export type EmbeddedStoreNeeds = FileReader | FileSystem.FileSystem | Settings | Sqlite

const SQLITE: Dialect = {
  counter: "integer PRIMARY KEY",
  objects: (json) => `json_each(${json}) item`,
  strings: (json) => `json_each(${json}) item`,
  isStrings: (json) => `json_valid(${json})`,
  // libsql 0.5 aborts the process when it reads a text that isn't UTF-8.
  text: (column) => `CAST(${column} AS blob)`,
  json: JSON.stringify,
  find: "instr",
  skipLocked: "",
  now: "CAST(unixepoch('subsec') * 1000 AS integer)",
}

/** A write holds the database for milliseconds, and one of 10,000 tasks for under a second. */
const BUSY_MS = 10_000

const migrate = (database: Database): void => {
  const scripts = migrations(SQLITE)
  const version = (): number => Number(database.all("PRAGMA user_version")[0]?.[0])
  if (version() === scripts.length) return
  database.exec("BEGIN IMMEDIATE")
  if (version() > scripts.length) throw new SqliteError({ message: TOO_NEW })
  database.exec([...scripts.slice(version()), `PRAGMA user_version = ${scripts.length}`, "COMMIT"].join(";"))
}

const utf8 = new TextDecoder()
const asText = (value: unknown): unknown => (value instanceof Uint8Array ? utf8.decode(value) : value)

/** SQLite, in `$MUSTER_HOME/tasks/tasks.db`. The first write makes the file, and every write is synced. */
export const makeEmbeddedStore: Effect.Effect<TaskStoreService, never, EmbeddedStoreNeeds | Scope.Scope> = Effect.gen(
  function* () {
    const [context, files, sqlite] = [yield* dependencies<EmbeddedStoreNeeds>(), yield* FileReader, yield* Sqlite]
    const folder = `${(yield* Settings).home}/tasks`
    const path = `${folder}/tasks.db`
    const failure = (cause: unknown): TaskStoreError =>
      new TaskStoreError({
        message: `Can't use ${path} (${cause instanceof Error ? cause.message : cause}).`,
        isPassing: cause instanceof SqliteError && cause.isPassing === true,
      })

    let held: { readonly database: Database; readonly identity: string } | undefined
    const close = Effect.sync(() => {
      held?.database.close()
      held = undefined
    })
    yield* Effect.addFinalizer(() => close)

    /** The file that is at the path now. Writing to one that was deleted or replaced would be in vain. */
    const open = Effect.fnUntraced(function* (make: boolean) {
      let file = yield* files.stat(path)
      if (held !== undefined && held.identity !== file?.identity) {
        yield* Effect.logWarning(`The backlog in ${path} was ${file ? "replaced" : "deleted"} while it was in use.`)
        yield* close
      }
      if (file === undefined && make) {
        yield* Effect.zipRight(makePrivateFolder(folder), appendPrivate(path, ""))
        file = yield* files.stat(path)
      }
      // An empty one may be a copy that has just begun.
      if (file === undefined || (file.size === 0 && !make)) return undefined
      held ??= { database: yield* sqlite.open(path, BUSY_MS), identity: file.identity }
      return held.database
    })

    const run: RunSql = Effect.fnUntraced(
      function* (sql, parameters) {
        const database = yield* open(sql.startsWith("INSERT"))
        if (database === undefined) return []
        const execute = (): ReadonlyArray<SqlRow> => {
          // A file that was copied over this one may have other tables, and pages that SQLite takes for unchanged.
          database.exec("PRAGMA shrink_memory")
          migrate(database)
          return database.all(sql.replace(/\$(?=\d)/g, "?"), ...parameters).map((row) => row.map(asText))
        }
        // Closing rolls back a migration that failed.
        return yield* Effect.tapError(Effect.try({ try: execute, catch: (cause) => cause }), () => close)
      },
      Effect.mapError(failure),
      Effect.provide(context),
      (yield* Effect.makeSemaphore(1)).withPermits(1),
    )
    return makeSqlStore(run, SQLITE, false)
  },
)
