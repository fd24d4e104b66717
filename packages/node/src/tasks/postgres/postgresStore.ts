import { TaskStoreError } from "@muster/contracts"
import { type Dialect, makeSqlStore, migrations, type RunSql, TOO_NEW } from "@muster/core/tasks/store/sql"
import type { TaskStoreService } from "@muster/core/tasks/TaskStore"
import { Effect, type Scope } from "effect"
import { readAddress } from "./address.ts"
import { connect, type Connection, type Fault, NO_DATABASE } from "./connect.ts"
import type { Account } from "./credentials.ts"

/** A database in any encoding holds this. */
const asciiJson = (value: unknown): string =>
  JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

const POSTGRES: Dialect = {
  counter: "bigserial PRIMARY KEY",
  objects: (json) => `json_array_elements(CAST(${json} AS json)) item(value)`,
  strings: (json) => `json_array_elements_text(CAST(${json} AS json)) item(value)`,
  isStrings: (json) => String.raw`${json} ~ '^\[("[^"\\[:cntrl:]]*"(,"[^"\\[:cntrl:]]*")*)?\]$'`,
  text: (column) => column,
  json: asciiJson,
  find: "strpos",
  skipLocked: "FOR UPDATE OF task SKIP LOCKED",
  now: "CAST(extract(epoch FROM now()) * 1000 AS bigint)",
}

/** SQLSTATEs: a table or a column is missing. */
const OTHER_TABLES = ["42P01", "42703"]

/** Makes or migrates the tables in one statement, which is one transaction. Any number of machines may run it at once. */
export const migration = (scripts: ReadonlyArray<string>): string => `DO $muster$ DECLARE at integer; BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('muster_version'));
  CREATE TABLE IF NOT EXISTS muster_version (version integer NOT NULL);
  SELECT coalesce(max(version), 0) INTO at FROM muster_version;
  ${scripts.map((script, at) => `IF at <= ${at} THEN ${script}; INSERT INTO muster_version VALUES (${at + 1}); END IF;`).join("\n")}
END $muster$`

const versionOf = Effect.fnUntraced(function* ({ query }: Connection) {
  const [[hasTables] = []] = yield* query("SELECT to_regclass('muster_version') IS NOT NULL")
  const [[version] = [0]] = hasTables ? yield* query("SELECT max(version) FROM muster_version") : []
  return Number(version)
})

/**
 * Connects when it is used, and makes or migrates its tables. It has one connection, as each statement takes a
 * millisecond or so. No message holds more of the URL than its servers and its database.
 */
export const makePostgresStore = (
  url: string,
  account: Account,
): Effect.Effect<TaskStoreService, TaskStoreError, Scope.Scope> =>
  Effect.gen(function* () {
    const address = yield* readAddress(url, account.env)
    const place = `${address.servers.map(({ host, port }) => `${host}:${port}`).join()}/${address.database}`
    const scripts = migrations(POSTGRES)
    let connection: Connection | undefined
    /** `found`: on this connection. `lost`: they were there, and then were not. */
    let tables: "unseen" | "found" | "unsure" | "lost" = "unseen"
    yield* Effect.addFinalizer(() => connection?.close ?? Effect.void)

    /** False if there are none. Once they have gone only a new task makes them again, so that a restore finds room. */
    const findTables = Effect.fnUntraced(function* (connection: Connection, isAdding: boolean) {
      const version = yield* versionOf(connection)
      if (version > scripts.length)
        return yield* Effect.fail<Fault>({ reason: TOO_NEW, isPassing: false, code: undefined })
      if (version === 0 && tables === "unsure") {
        yield* Effect.logWarning(`The backlog at ${place} was deleted while it was in use.`)
        tables = "lost"
      }
      if (version === 0 && tables === "lost" && !isAdding) return false
      if (version < scripts.length) yield* connection.query(migration(scripts))
      tables = "found"
      return true
    })

    const attempt = Effect.fnUntraced(function* (...[sql, parameters]: Parameters<RunSql>) {
      if (!connection?.isOpen()) {
        if (tables === "found") tables = "unsure"
        connection = yield* connect(address, account)
      }
      const hasTables =
        tables === "found" || (yield* findTables(connection, sql.startsWith("INSERT INTO muster_tasks")))
      return hasTables ? yield* connection.query(sql, parameters) : []
    })

    const failure = ({ reason, isPassing, code }: Fault): TaskStoreError =>
      new TaskStoreError({
        message: `Can't use the backlog's database at ${place} (${reason}).`,
        // One that was there before is likely being restored.
        isPassing: isPassing || (code === NO_DATABASE && tables !== "unseen"),
      })
    const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const run: RunSql = (sql, parameters) =>
      attempt(sql, parameters).pipe(
        Effect.catchIf(
          ({ code = "" }) => tables === "found" && OTHER_TABLES.includes(code),
          () => {
            tables = "unsure"
            return attempt(sql, parameters)
          },
        ),
        Effect.mapError(failure),
        inTurn,
      )
    return makeSqlStore(run, POSTGRES, true)
  })
