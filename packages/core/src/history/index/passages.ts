import { SearchRole } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { timeOf } from "../../agents/records.ts"
import type { Database } from "../../system/Sqlite.ts"
import type { Draft } from "../conversation/assembler.ts"
import { readChanges } from "../conversation/changes.ts"
import { Position } from "../conversation/position.ts"
import { openTranscript } from "../conversation/transcript.ts"
import { onlyGrew } from "../mark.ts"
import type { Digest, Take } from "./Digest.ts"
import { LEDGER_TABLE, stored } from "./ledger.ts"
import { toIndexed } from "./words.ts"

/** A passage is what a person typed, a reply, or the inputs of one message's tool calls. */
export const SEARCH_TABLES = `${LEDGER_TABLE};
  CREATE VIRTUAL TABLE passages USING fts5(text, time UNINDEXED, tokenize = 'unicode61 remove_diacritics 2');
  INSERT INTO passages (passages, rank) VALUES ('hashsize', ${16 * 2 ** 20})`

/** A passage's rowid packs its file, its message's number and its role, so that one file's passages are a range. */
export const PER_MESSAGE = 4
export const PER_FILE = PER_MESSAGE * 2 ** 24

/** Each commit makes FTS5 write out what it holds. */
const BYTES_PER_BATCH = 32 * 2 ** 20

const storedPosition = stored(Schema.parseJson(Position))

/** Keys are the tool's vocabulary and not the conversation's, so only values are searched. */
const textsIn = (value: unknown): ReadonlyArray<string> =>
  typeof value === "string" ? [value] : typeof value === "object" && value ? Object.values(value).flatMap(textsIn) : []

const store = (database: Database, file: number, { index, role, content, typed, calls, timestamp }: Draft): void => {
  const put = (kind: SearchRole, text: string): void => {
    if (text === "") return
    const rowid = file * PER_FILE + index * PER_MESSAGE + SearchRole.literals.indexOf(kind)
    const sql = "INSERT OR REPLACE INTO passages (rowid, text, time) VALUES (CAST(? AS INTEGER), ?, ?)"
    database.run(sql, rowid, toIndexed(text), timeOf({ timestamp }) ?? null)
  }
  put("user", role === "user" ? content : typed)
  if (role === "assistant") put(role, content)
  put("tool", calls.flatMap(({ input }) => textsIn(input)).join("\n"))
}

export const passageDigest = (database: Database): Digest => {
  const forget = (id: number): void =>
    database.run(
      "DELETE FROM passages WHERE rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER)",
      id * PER_FILE,
      (id + 1) * PER_FILE - 1,
    )
  const take: Take = ({ id, file, info, progress }) =>
    Effect.gen(function* () {
      const transcript = yield* openTranscript(file)
      const before = progress === undefined ? undefined : storedPosition(progress)
      const since = before && (yield* onlyGrew(file.path, info, before.mark)) ? before : undefined
      if (before !== since) forget(id)
      const { position } = yield* readChanges(transcript, info, since, (draft) => store(database, id, draft))
      return { head: transcript.head, progress: JSON.stringify(position) }
    })
  const reader = { concurrency: 1, bytesPerBatch: BYTES_PER_BATCH, prepare: () => Effect.succeed(take) }
  return { wants: ({ superseded }) => !superseded, wantsInner: true, begin: () => Effect.succeed(reader), forget }
}
