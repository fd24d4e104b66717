import type { AgentName } from "@muster/contracts"
import { Schema } from "effect"
import type { Head } from "../../agents/AgentHistory.ts"
import { number, string } from "../../agents/json.ts"
import { type Database, SqliteError } from "../../system/Sqlite.ts"
import { stampOf } from "../../system/stamp.ts"
import type { StoredFile } from "../scan/inventory.ts"

/** Which transcripts a database has read, and how far. */
export const LEDGER_TABLE = `CREATE TABLE files (
  id INTEGER PRIMARY KEY, path TEXT, stamp TEXT, agent TEXT, session TEXT, parent TEXT, cwd TEXT, began REAL, progress TEXT
)`

export interface IndexedFile {
  readonly id: number
  readonly agent: AgentName
  readonly session: string
  readonly parent: string | null
  readonly cwd: string | null
  readonly began: number
}

/** Reads what we stored ourselves. Anything else there means that the database is damaged. */
export const stored = <A, I>(schema: Schema.Schema<A, I>): ((value: unknown) => A) => {
  const decode = Schema.decodeUnknownOption(schema)
  return (value) => {
    const decoded = decode(value)
    if (decoded._tag === "None") throw new SqliteError({ message: "it holds a damaged value" })
    return decoded.value
  }
}

const storedRows = stored(Schema.parseJson())

/** One JSON text crosses from SQLite several times faster than its rows would. */
const rowsOf = (database: Database, columns: string): ReadonlyArray<ReadonlyArray<unknown>> => {
  const rows = storedRows(database.all(`SELECT json_group_array(json_array(${columns})) FROM files`)[0]?.[0])
  return Array.isArray(rows) ? rows : []
}

export const FILE_COLUMNS = "files.id, agent, session, parent, cwd, began"

export const toIndexedFile = ([id, agent, session, parent, cwd, began]: ReadonlyArray<unknown>): IndexedFile => ({
  id: number(id) ?? 0,
  agent: String(agent),
  session: string(session) ?? "",
  parent: string(parent) ?? null,
  cwd: string(cwd) ?? null,
  began: number(began) ?? 0,
})

export const indexedFiles = (database: Database): ReadonlyArray<IndexedFile> =>
  rowsOf(database, FILE_COLUMNS).map(toIndexedFile)

export const INNER_MARK = "\n"

/** What the column `path` holds. A subagent that shares its session's path adds its id. */
export const keyOf = ({ file, isInner }: StoredFile): string => (isInner ? file.path + INNER_MARK + file.id : file.path)

/** The version of each transcript that was read, by its key. */
export type Stamps = Map<string, { readonly id: number; readonly stamp: string }>

export const readStamps = (database: Database): Stamps =>
  new Map(
    rowsOf(database, "path, id, stamp").map(([path, id, stamp]) => [
      String(path),
      { id: Number(id), stamp: String(stamp) },
    ]),
  )

export const lastId = (database: Database): number => Number(database.all("SELECT max(id) FROM files")[0]?.[0])

export const progressOf = (database: Database, id: number): string | undefined =>
  string(database.all("SELECT progress FROM files WHERE id = ?", id)[0]?.[0])

export const indexedFileOf = (id: number, { file, info }: StoredFile, head: Head | undefined): IndexedFile => {
  const { id: session = file.id, parent = null, cwd = null, began = info.mtimeMs } = head ?? {}
  return { id, agent: file.agent, session, parent, cwd, began }
}

export const putFile = (
  database: Database,
  id: number,
  stored: StoredFile,
  head: Head | undefined,
  progress: string,
): void => {
  const { agent, session, parent, cwd, began } = indexedFileOf(id, stored, head)
  const row = [id, keyOf(stored), stampOf(stored.info), agent, session, parent, cwd, began, progress]
  database.run("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ...row)
}

export const deleteFile = (database: Database, id: number): void => database.run("DELETE FROM files WHERE id = ?", id)
