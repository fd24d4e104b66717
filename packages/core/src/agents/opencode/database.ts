import type { DatabaseFolder } from "../../system/DatabaseFolder.ts"
import { parseJson } from "../../system/lines.ts"
import type { Database } from "../../system/Sqlite.ts"
import { type JsonObject, object } from "../json.ts"
import { firstRecord, recordsOf } from "./rows.ts"

/**
 * OpenCode's database as a folder. `session/ID.jsonl` is a transcript, `session/ID.json` holds what may change about
 * the session, and `session/ID` lists its subagents' transcripts.
 */

const BYTES_PER_PART = 1000

const idOf = (file: string): string => /^session\/([^/.]+)(\.jsonl?)?$/.exec(file)?.[1] ?? ""

const sessionOf = (database: Database, id: string): JsonObject | undefined => {
  const [row] = database.all("SELECT directory, parent_id, title, time_created FROM session WHERE id = ?", id)
  return row && { id, cwd: row[0], parent: row[1], title: row[2], began: row[3] }
}

const transcriptOf = (database: Database, session: JsonObject): string => {
  const messages = new Map<unknown, { id: string; info: JsonObject; parts: Array<JsonObject> }>()
  // One statement, so that messages and parts are of the same moment.
  const rows = database.all(
    `SELECT 0 AS kind, id, data, time_created, id FROM message WHERE session_id = ?1
     UNION ALL SELECT 1, message_id, data, 0, id FROM part WHERE session_id = ?1 ORDER BY 1, 4, 5`,
    String(session.id),
  )
  for (const [kind, id, data] of rows) {
    const fields = object(parseJson(String(data)))
    if (kind === 0) messages.set(id, { id: String(id), info: fields, parts: [] })
    else messages.get(id)?.parts.push(fields)
  }
  return [firstRecord(session), ...recordsOf([...messages.values()])].map((it) => `${JSON.stringify(it)}\n`).join("")
}

const versionIn = (table: string): string =>
  `(SELECT count(*) || ' ' || coalesce(sum(time_updated + octet_length(data)), 0) FROM ${table} WHERE session_id = ?1)`

export const opencodeDatabase: DatabaseFolder = {
  // A build from source or by a distribution names it after its channel.
  name: /^opencode(-[\w.-]+)?\.db$/,
  list: (database, folder) =>
    (folder === "session"
      ? database.all("SELECT id FROM session")
      : database.all("SELECT id FROM session WHERE parent_id = ?", idOf(folder))
    ).map(([id]) => `${String(id)}.jsonl`),
  estimate: (database, file) => {
    const [row] = database.all(
      `SELECT (SELECT count(*) FROM part WHERE session_id = ?1), max(time_updated, coalesce((SELECT max(time_updated)
         FROM (SELECT time_updated FROM message WHERE session_id = ?1 ORDER BY time_created DESC LIMIT 8)), 0))
       FROM session WHERE id = ?1`,
      idOf(file),
    )
    return row && { size: Number(row[0]) * BYTES_PER_PART, mtimeMs: Number(row[1]) }
  },
  version: (database, file) =>
    file.endsWith(".jsonl")
      ? String(database.all(`SELECT ${versionIn("message")}, ${versionIn("part")}`, idOf(file)))
      : "",
  text: (database, file) => {
    const session = sessionOf(database, idOf(file))
    return session && (file.endsWith(".jsonl") ? transcriptOf(database, session) : JSON.stringify(session))
  },
}
