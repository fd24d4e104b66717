import { createRequire } from "node:module"
import { type Database, Sqlite, SqliteError } from "@muster/core/system/Sqlite"
import { Effect, Layer, Predicate } from "effect"
import type Libsql from "libsql"
import { reasonOf } from "./systemErrors.ts"

/** SQLite's primary result codes. A write past a quota or a limit on a file's size is an `IOERR`. */
const PASSING = { BUSY: 5, LOCKED: 6, NOMEM: 7, INTERRUPT: 9, IOERR: 10, FULL: 13, PROTOCOL: 15 }

const failure = (cause: unknown): SqliteError => {
  const code = Predicate.hasProperty(cause, "rawCode") ? Number(cause.rawCode) & 0xff : 0
  return new SqliteError({ message: reasonOf(cause), isPassing: Object.values(PASSING).includes(code) })
}

const attempt = <A>(body: () => A): A => {
  try {
    return body()
  } catch (cause) {
    throw failure(cause)
  }
}

const columnsOf = (row: unknown): ReadonlyArray<unknown> =>
  Array.isArray(row) ? row.map((value) => (value instanceof ArrayBuffer ? new Uint8Array(value) : value)) : []

/** Takes a `file:` URI too, and throws where it fails. */
export const openDatabase = (path: string): Database => {
  const Connection: typeof Libsql = createRequire(import.meta.url)("libsql")
  const connection = new Connection(path)
  const statements = new Map<string, Libsql.Statement>()
  const prepared = (sql: string): Libsql.Statement => {
    const statement = statements.get(sql) ?? connection.prepare(sql)
    statements.set(sql, statement)
    return statement
  }
  return {
    exec: (sql) => attempt(() => void connection.exec(sql)),
    run: (sql, ...parameters) => attempt(() => void prepared(sql).run(parameters)),
    all: (sql, ...parameters) => attempt(() => prepared(sql).raw().all(parameters).map(columnsOf)),
    close: () => attempt(() => void connection.close()),
  }
}

/** The native module loads when the first database is opened. */
export const layerSqlite: Layer.Layer<Sqlite> = Layer.succeed(Sqlite, {
  open: (path) => Effect.try({ try: () => openDatabase(path), catch: failure }),
})
