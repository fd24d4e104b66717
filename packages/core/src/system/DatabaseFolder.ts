import type { Database } from "./Sqlite.ts"

/**
 * A SQLite database that `FileReader` shows as a folder: `x.db/a/b.jsonl` is the file `a/b.jsonl` of `x.db`. Whatever
 * reads transcripts then reads an agent that keeps them in rows. A file that doesn't exist is undefined.
 */
export interface DatabaseFolder {
  /** Matches the database's own file name. */
  readonly name: RegExp
  readonly list: (database: Database, folder: string) => ReadonlyArray<string>
  /** Cheap enough to ask for every file. `size` is a guess, which grows as the file does. */
  readonly estimate: (
    database: Database,
    file: string,
  ) => { readonly size: number; readonly mtimeMs: number } | undefined
  /** Changes whenever `text` does. */
  readonly version: (database: Database, file: string) => string
  readonly text: (database: Database, file: string) => string | undefined
}
