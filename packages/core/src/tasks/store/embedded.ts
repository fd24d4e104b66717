import type { FileSystem } from "@effect/platform"
import { TaskStoreError } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { appendPrivate, makePrivateFolder } from "../../system/privateFiles.ts"
import { type Database, Sqlite, SqliteError } from "../../system/Sqlite.ts"
import { dependencies } from "../../tracing.ts"
import type { TaskStoreService } from "../TaskStore.ts"
import { type Dialect, makeSqlStore, migrations, TOO_NEW } from "./sql.ts"

export type EmbeddedStoreNeeds = FileReader | FileSystem.FileSystem | Settings | Sqlite

const SQLITE: Dialect = {
  counter: "integer PRIMARY KEY",
  objects: (json) => `json_each(${json}) item`,
  strings: (json) => `json_each(${json}) item`,
  skipLocked: "",
  now: "CAST(unixepoch('subsec') * 1000 AS integer)",
}

/** A write holds the database for milliseconds, and one of 10,000 tasks for under a second. */
const BUSY_MS = 10_000

const migrate = (database: Database): void => {
  const scripts = migrations(SQLITE)
  const version = (): number => Number(database.all("PRAGMA user_version")[0]?.[0])
  database.exec(`PRAGMA busy_timeout = ${BUSY_MS}`)
  if (version() === scripts.length) return
  database.exec("BEGIN IMMEDIATE")
  try {
    if (version() > scripts.length) throw new SqliteError({ message: TOO_NEW })
    database.exec([...scripts.slice(version()), `PRAGMA user_version = ${scripts.length}`, "COMMIT"].join(";"))
  } catch (cause) {
    database.exec("ROLLBACK")
    throw cause
  }
}

/** SQLite, in `$MUSTER_HOME/tasks/tasks.db`. The first write makes the file, and every write is synced. */
export const makeEmbeddedStore: Effect.Effect<TaskStoreService, never, EmbeddedStoreNeeds | Scope.Scope> = Effect.gen(
  function* () {
    const context = yield* dependencies<EmbeddedStoreNeeds>()
    const folder = `${(yield* Settings).home}/tasks`
    const path = `${folder}/tasks.db`
    const failure = (cause: unknown): TaskStoreError =>
      new TaskStoreError({
        message: `Can't use ${path} (${cause instanceof Error ? cause.message : cause}).`,
        isPassing: cause instanceof SqliteError && cause.isPassing === true,
      })
    const attempt = <A>(body: () => A): Effect.Effect<A, TaskStoreError> => Effect.try({ try: body, catch: failure })

    let held: Database | undefined
    yield* Effect.addFinalizer(() => Effect.sync(() => held?.close()))
    const open = Effect.fnUntraced(
      function* (make: boolean) {
        if (held !== undefined) return held
        if ((yield* (yield* FileReader).stat(path)) === undefined) {
          if (!make) return undefined
          yield* Effect.zipRight(makePrivateFolder(folder), appendPrivate(path, ""))
        }
        const database = yield* (yield* Sqlite).open(path)
        yield* Effect.try({ try: () => migrate(database), catch: (cause) => cause }).pipe(
          Effect.onError(() => Effect.sync(database.close)),
        )
        return (held = database)
      },
      Effect.mapError(failure),
      Effect.provide(context),
      (yield* Effect.makeSemaphore(1)).withPermits(1),
    )

    return makeSqlStore(
      (sql, parameters) =>
        Effect.flatMap(open(sql.startsWith("INSERT")), (database) =>
          attempt(() => database?.all(sql.replace(/\$(?=\d)/g, "?"), ...parameters) ?? []),
        ),
      SQLITE,
      false,
    )
  },
)
