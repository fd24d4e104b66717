import { type SearchHit, type SearchResult, SearchRole, SessionId } from "@muster/contracts"
import { Effect } from "effect"
import { number } from "../../agents/json.ts"
import type { Database, SqlValue } from "../../system/Sqlite.ts"
import { isoTime } from "../../time.ts"
import { messageId } from "../conversation/changes.ts"
import type { HistoryBase } from "../scan/inventory.ts"
import { projectFilter } from "../scan/projectFilter.ts"
import type { SearchOptions } from "../SessionIndex.ts"
import { FILE_COLUMNS, indexedFiles, toIndexedFile } from "./ledger.ts"
import { PER_FILE, PER_MESSAGE } from "./passages.ts"
import type { Query } from "./query.ts"
import { resumeCommand } from "./resumeCommand.ts"
import { fromIndexed } from "./words.ts"

const BEFORE = 60
const LENGTH = 200

/** A line's worth of the text around its first match, with every match in it marked. */
const snippetOf = (text: string, finder: RegExp): Pick<SearchHit, "snippet" | "highlights"> => {
  const whole = text.normalize("NFD").replace(/\s+/g, " ").trim()
  const first = Math.max(0, whole.search(finder))
  // Start and end at a space where there is one near, and never inside a character.
  const lead = whole.slice(Math.max(0, first - BEFORE), first)
  const start = first - (first > BEFORE ? lead.replace(/^(?:\S{0,20} |[\p{M}\p{Cs}]+)/u, "") : lead).length
  const cut = whole.slice(start, start + LENGTH)
  const isCut = start + LENGTH < whole.length
  const window = isCut ? cut.replace(/(?: \S{0,20}|\p{Cs})$/u, "") : cut

  let snippet = start > 0 ? "…" : ""
  let taken = 0
  const highlights = [...window.matchAll(finder)].map(({ 0: match, index }) => {
    snippet += window.slice(taken, index).normalize()
    const from = snippet.length
    snippet += match.normalize()
    taken = index + match.length
    return { start: from, end: snippet.length }
  })
  return { snippet: snippet + window.slice(taken).normalize() + (isCut ? "…" : ""), highlights }
}

const DEFAULT_LIMIT = 20

type Condition = readonly [sql: string, value: SqlValue | undefined]

const toHit = ([rowid, text, time, , ...columns]: ReadonlyArray<unknown>, { finder }: Query): SearchHit => {
  const { agent, session, parent, cwd } = toIndexedFile(columns)
  const place = Number(rowid) % PER_FILE
  return {
    sessionId: SessionId.make(session),
    parentSessionId: parent === null ? null : SessionId.make(parent),
    messageId: messageId(agent, session, Math.floor(place / PER_MESSAGE)),
    agent,
    cwd,
    timestamp: number(time) === undefined ? null : isoTime(Number(time)),
    role: SearchRole.literals[place % PER_MESSAGE] ?? "tool",
    ...snippetOf(fromIndexed(String(text)), finder),
  }
}

export const findPassages = (
  database: Database,
  query: Query,
  { agent, project, since, role, limit = DEFAULT_LIMIT }: SearchOptions,
): Effect.Effect<SearchResult, never, HistoryBase> =>
  Effect.gen(function* () {
    const inProject = yield* projectFilter(project)
    const files =
      project === undefined ? undefined : yield* Effect.filter(indexedFiles(database), ({ cwd }) => inProject(cwd))
    const possible: ReadonlyArray<Condition> = [
      ["passages MATCH ?", query.match || undefined],
      // The plus keeps SQLite from handing the pattern to FTS5.
      ...query.likes.map((like): Condition => [String.raw`+text LIKE ? ESCAPE '\'`, like]),
      [`passages.rowid % ${PER_MESSAGE} = ?`, role && SearchRole.literals.indexOf(role)],
      ["agent = ?", agent],
      ["coalesce(time, began) >= ?", since],
      ["+files.id IN (SELECT value FROM json_each(?))", files && JSON.stringify(files.map(({ id }) => id))],
    ]
    const conditions = possible.filter(([, value]) => value !== undefined)
    const rows = database.all(
      `SELECT passages.rowid, text, time, path, ${FILE_COLUMNS}
       FROM passages CROSS JOIN files ON files.id = passages.rowid / ${PER_FILE}
       WHERE ${conditions.map(([sql]) => sql).join(" AND ")}
       ORDER BY ${query.match ? "rank" : "time DESC"} LIMIT CAST(? AS INTEGER)`,
      ...conditions.map(([, value]) => value ?? null),
      limit || -1,
    )
    const hits = yield* Effect.forEach(rows, (row) =>
      Effect.map(resumeCommand(toIndexedFile(row.slice(4)), String(row[3])), (resumeCommand) => ({
        ...toHit(row, query),
        resumeCommand,
      })),
    )
    return { hits }
  })
