import * as PgClient from "@effect/sql-pg/PgClient"
import { TaskStoreError } from "@muster/contracts"
import { type Dialect, makeSqlStore, migrations, TOO_NEW } from "@muster/core/tasks/store/sql"
import type { TaskStoreService } from "@muster/core/tasks/TaskStore"
import { Context, Effect, Layer, Predicate, Redacted, type Scope } from "effect"
import { Socket } from "node:net"
import { reasonOf } from "../systemErrors.ts"

const POSTGRES: Dialect = {
  counter: "bigserial PRIMARY KEY",
  objects: (json) => `json_array_elements(CAST(${json} AS json)) item(value)`,
  strings: (json) => `json_array_elements_text(CAST(${json} AS json)) item(value)`,
  skipLocked: "FOR UPDATE OF task SKIP LOCKED",
  now: "CAST(extract(epoch FROM now()) * 1000 AS bigint)",
}

const CONNECT_MS = 5000
/** Past the time that the largest `add` takes. A link that drops packets says nothing, so silence has to end it. */
const SILENCE_MS = 30_000
/** Each statement takes a millisecond or so, and a server allows 100 connections by default. */
const CONNECTIONS = 1

const NO_URL =
  "tasks.database is not a URL such as postgres://me@db.example.com/muster. In a password, write / as %2F, # as %23 and ? as %3F."

const socket = (): Socket => {
  const made = new Socket()
  return made.setTimeout(SILENCE_MS, () => made.destroy(new Error(`no answer in ${SILENCE_MS / 1000} s`)))
}

/** SQLSTATEs: a lost connection, a deadlock, a lack of resources, a lock, a server that starts or stops, its disk. */
const PASSING = /^(08|40|53|55P03|57|58030)/

const isPassing = (error: unknown): boolean =>
  Predicate.hasProperty(error, "code")
    ? Predicate.hasProperty(error, "syscall") || PASSING.test(String(error.code))
    : error instanceof Error

/** The driver's error, under the wrappers that only say that something failed. */
const causeOf = (error: unknown): unknown => {
  if (error instanceof AggregateError) return causeOf(error.errors[0])
  if (Predicate.isTagged(error, "SqlError") && "cause" in error) return causeOf(error.cause)
  return error
}

/** Makes or migrates the tables in one statement, which is one transaction. Any number of machines may run it at once. */
export const migration = (scripts: ReadonlyArray<string>): string => `DO $muster$ DECLARE at integer; BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('muster_version'));
  CREATE TABLE IF NOT EXISTS muster_version (version integer NOT NULL);
  SELECT coalesce(max(version), 0) INTO at FROM muster_version;
  ${scripts.map((script, at) => `IF at <= ${at} THEN ${script}; INSERT INTO muster_version VALUES (${at + 1}); END IF;`).join("\n")}
END $muster$`

/** Connects, and makes or migrates its tables. No message holds more of the URL than its host and its database. */
export const makePostgresStore = (url: string): Effect.Effect<TaskStoreService, TaskStoreError, Scope.Scope> =>
  Effect.gen(function* () {
    if (!/^postgres(ql)?:/.test(url) || !URL.canParse(url) || /@/.test(url.replace(/^[^/]*\/\/[^/?#]*/, "")))
      return yield* new TaskStoreError({ message: NO_URL, isPassing: false })
    const { host, pathname } = new URL(url)
    const failure = (cause: unknown): TaskStoreError =>
      new TaskStoreError({
        message: `Can't use the backlog's database at ${host}${pathname} (${reasonOf(causeOf(cause))}).`,
        isPassing: isPassing(causeOf(cause)),
      })
    const config = { url: Redacted.make(url), applicationName: "muster", stream: socket }
    const layer = PgClient.layer({ ...config, connectTimeout: CONNECT_MS, maxConnections: CONNECTIONS })
    const sql = Context.get(yield* Effect.mapError(Layer.build(layer), failure), PgClient.PgClient)
    // The pool would count the wait for its connection against the time to connect.
    const inTurn = (yield* Effect.makeSemaphore(CONNECTIONS)).withPermits(1)
    const run: Parameters<typeof makeSqlStore>[0] = (text, parameters) =>
      sql.unsafe(text, parameters).values.pipe(Effect.mapError(failure), Effect.withTracerEnabled(false), inTurn)

    const scripts = migrations(POSTGRES)
    const [[hasTables] = []] = yield* run("SELECT to_regclass('muster_version') IS NOT NULL", [])
    const [[version] = [0]] = hasTables ? yield* run("SELECT max(version) FROM muster_version", []) : []
    if (Number(version) > scripts.length) return yield* failure(TOO_NEW)
    if (Number(version) < scripts.length) yield* run(migration(scripts), [])
    return makeSqlStore(run, POSTGRES, true)
  })
