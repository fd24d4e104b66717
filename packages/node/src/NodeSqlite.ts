import { createRequire } from "node:module"
import { type Database, Sqlite, SqliteError } from "@muster/core/system/Sqlite"
import { Effect, Layer, Predicate } from "effect"
import type Libsql from "libsql"
import { reasonOf } from "./systemErrors.ts"

/** SQLite's primary result codes. A write past a quota or a limit on a file's size is an `IOERR`. */
const PASSING = { BUSY: 5, LOCKED: 6, NOMEM: 7, INTERRUPT: 9, IOERR: 10, FULL: 13, PROTOCOL: 15 }

const codeOf = (cause: unknown): number => (Predicate.hasProperty(cause, "rawCode") ? Number(cause.rawCode) & 0xff : 0)

const failure = (cause: unknown): SqliteError =>
  new SqliteError({ message: reasonOf(cause), isPassing: Object.values(PASSING).includes(codeOf(cause)) })

const columnsOf = (row: unknown): ReadonlyArray<unknown> =>
  Array.isArray(row) ? row.map((value) => (value instanceof ArrayBuffer ? new Uint8Array(value) : value)) : []

interface Connection {
  readonly handle: Libsql.Database
  readonly prepared: (sql: string) => Libsql.Statement
}

const connect = (path: string, busyMs: number): Connection => {
  const Handle: typeof Libsql = createRequire(import.meta.url)("libsql")
  const handle = new Handle(path, { timeout: busyMs })
  const statements = new Map<string, Libsql.Statement>()
  const prepared = (sql: string): Libsql.Statement => {
    const statement = statements.get(sql) ?? handle.prepare(sql)
    statements.set(sql, statement)
    return statement
  }
  return { handle, prepared }
}

/** Takes a `file:` URI too, and throws where it fails. */
export const openDatabase = (path: string, busyMs = 0): Database => {
  let connection: Connection | undefined = connect(path, busyMs)
  const close = (): void => {
    const handle = connection?.handle
    connection = undefined
    // The connection, with its locks, lives on until its statements are collected.
    if (handle?.inTransaction) handle.exec("ROLLBACK")
    handle?.close()
  }
  const attempt = <A>(body: (connection: Connection) => A): A => {
    try {
      return body((connection ??= connect(path, busyMs)))
    } catch (cause) {
      // libsql 0.5 leaves a statement that met a lock open, and can't reset it. Its connection would commit nothing
      // more, though each write seemed to succeed, and would keep every lock that it took.
      if (codeOf(cause) === PASSING.BUSY) close()
      throw failure(cause)
    }
  }
  return {
    exec: (sql) => attempt(({ handle }) => void handle.exec(sql)),
    run: (sql, ...parameters) => attempt(({ prepared }) => void prepared(sql).run(parameters)),
    all: (sql, ...parameters) => attempt(({ prepared }) => prepared(sql).raw().all(parameters).map(columnsOf)),
    close,
  }
}

/** The native module loads when the first database is opened. */
export const layerSqlite: Layer.Layer<Sqlite> = Layer.succeed(Sqlite, {
  open: (path, busyMs) => Effect.try({ try: () => openDatabase(path, busyMs), catch: failure }),
})
