import { Context, Data, type Effect } from "effect"

export type SqlValue = string | number | Uint8Array | null

export class SqliteError extends Data.TaggedError("SqliteError")<{
  readonly message: string
  /** Another process has the database, or the machine lacks room or memory. The file itself may be sound. */
  readonly isPassing?: boolean
}> {}

/**
 * An open database. Its methods are synchronous, since a build runs millions of them, and throw `SqliteError`. A
 * statement that fails for a lock also ends its transaction, and undoes the connection's pragmas.
 */
export interface Database {
  /** Any number of statements, without parameters. */
  readonly exec: (sql: string) => void
  readonly run: (sql: string, ...parameters: ReadonlyArray<SqlValue>) => void
  /** Each row is a list of its columns. Blobs come as `Uint8Array`. */
  readonly all: (sql: string, ...parameters: ReadonlyArray<SqlValue>) => ReadonlyArray<ReadonlyArray<unknown>>
  readonly close: () => void
}

/** SQLite with FTS5 and JSON. */
export class Sqlite extends Context.Tag("muster/Sqlite")<
  Sqlite,
  {
    /** Makes the file if it is missing. A statement waits `busyMs` for another process's lock: by default, not at all. */
    readonly open: (path: string, busyMs?: number) => Effect.Effect<Database, SqliteError>
  }
>() {}
