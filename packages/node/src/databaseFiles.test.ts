import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { FileReader } from "@muster/core"
import { Effect } from "effect"
import { expect, onTestFinished, test } from "vitest"
import { layerFileReader } from "./NodeFileReader.ts"
import { openDatabase } from "./NodeSqlite.ts"

const files = Effect.runSync(Effect.provide(FileReader, layerFileReader))
const run = Effect.runPromise

const TABLES = `
  CREATE TABLE session (id, directory, parent_id, title, time_created, time_updated);
  CREATE TABLE message (id, session_id, time_created, time_updated, data);
  CREATE TABLE part (id, message_id, session_id, time_updated, data);
  INSERT INTO session VALUES ('ses_1', '/shop', NULL, 'Carts', 1, 1), ('ses_2', '/shop', 'ses_1', 'Help', 2, 2)`
const prompt = (n: number) => `
  INSERT INTO message VALUES ('m${n}', 'ses_1', ${n}, ${n}, '{"role":"user"}');
  INSERT INTO part VALUES ('p${n}', 'm${n}', 'ses_1', ${n}, '{"type":"text","text":"é ${n}"}')`

const scratch = () => {
  const folder = mkdtempSync(`${tmpdir()}/a b?#%é-`)
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

test("a database that is being written reads as transcripts that grow", async () => {
  const path = `${scratch()}/opencode.db`
  const writer = openDatabase(path)
  writer.exec(`PRAGMA journal_mode = WAL; ${TABLES}; ${prompt(5)}`)
  const transcript = `${path}/session/ses_1.jsonl`
  expect(await run(files.list(`${path}/session/ses_1`))).toEqual([{ name: "ses_2.jsonl", kind: "file" }])
  const [before, [guess]] = [(await run(files.stat(transcript)))!, await run(files.statEach([transcript]))]
  expect(before.size).toBe(Buffer.byteLength((await run(files.readText(transcript)))!))

  writer.exec(prompt(6))
  expect(new TextDecoder().decode(await run(files.read(transcript, before.size, 999)))).toBe(
    '{"type":"prompt","text":"é 6"}\n',
  )
  expect(await run(files.stat(transcript))).toMatchObject({ identity: before.identity, mtimeMs: 6 })
  expect((await run(files.statEach([transcript])))[0]).not.toMatchObject({ identity: guess!.identity })
  expect(await run(files.stat(`${path}/session/ses_9.jsonl`))).toBeUndefined()
})

test("a database at rest gets no new file beside it, and no new byte", async () => {
  const [made, folder] = [`${scratch()}/made`, scratch()]
  openDatabase(made).exec(`PRAGMA journal_mode = WAL; ${TABLES}; ${prompt(5)}; PRAGMA wal_checkpoint(TRUNCATE)`)
  writeFileSync(`${folder}/opencode.db`, readFileSync(made))
  expect(await run(files.readText(`${folder}/opencode.db/session/ses_1.jsonl`))).toContain("é 5")
  expect(readdirSync(folder)).toEqual(["opencode.db"])
  expect(readFileSync(`${folder}/opencode.db`).equals(readFileSync(made))).toBe(true)
})

test("a damaged database is an error that names it, and a missing one is missing", async () => {
  const folder = scratch()
  expect(await run(files.list(`${folder}/opencode.db/session`))).toEqual([])
  writeFileSync(`${folder}/opencode.db`, "no database ".repeat(99))
  expect((await run(Effect.flip(files.list(`${folder}/opencode.db/session`)))).message).toMatch(
    /opencode\.db.*not a database/,
  )
})
