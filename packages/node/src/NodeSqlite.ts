import { createRequire } from "node:module"
import { type Database, Sqlite, SqliteError } from "@muster/core/system/Sqlite"
import { Effect, Layer } from "effect"
import type Libsql from "libsql"
import { reasonOf } from "./systemErrors.ts"

const failure = (cause: unknown): SqliteError => new SqliteError({ message: reasonOf(cause) })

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
