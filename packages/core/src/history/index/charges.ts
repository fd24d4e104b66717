import { Effect, Schema } from "effect"
import type { RunningCost, Spend } from "../../agents/AgentHistory.ts"
import { HISTORIES } from "../../agents/histories.ts"
import { number } from "../../agents/json.ts"
import { timeOf } from "../../agents/records.ts"
import { type Database, SqliteError } from "../../system/Sqlite.ts"
import { forEachRecordOf } from "../conversation/transcript.ts"
import { markOf, onlyGrew } from "../mark.ts"
import { type Digest, LEDGER_TABLE, stored } from "./ledger.ts"

/**
 * A charge is a response or a running cost. A transcript's charges are one blob of numbers, `WIDTH` for each: a row
 * for each response would take longer to store than the transcripts take to read.
 */
export const USAGE_TABLES = `${LEDGER_TABLE}; CREATE TABLE charges (file INTEGER PRIMARY KEY, models TEXT, numbers BLOB)`

/** `key` is a hash, negative for a running cost. `model` is a position in the file's list. `usd` is NaN if unknown. */
export const FIELD = { key: 0, time: 1, model: 2, input: 3, output: 4, cacheWrite: 5, cacheRead: 6, usd: 7 } as const
export const WIDTH = 8

export interface Charges {
  readonly models: ReadonlyArray<string>
  readonly numbers: Float64Array
}

const Progress = Schema.parseJson(
  Schema.Struct({
    mark: Schema.String,
    offset: Schema.Number,
    /** Of the last record that had one: a running cost has no time of its own. */
    time: Schema.Number,
    memory: Schema.Record({ key: Schema.String, value: Schema.String }),
  }),
)
const storedProgress = stored(Progress)

/** 53 bits, positive. Among a million responses, the odds that any two share one are 1 in 18,000. */
const hash = (key: string): number => {
  let low = 0x811c9dc5
  let high = 0x9e3779b9
  for (let at = 0; at < key.length; at++) {
    low = Math.imul(low ^ key.charCodeAt(at), 0x01000193)
    high = Math.imul(high ^ (high >>> 15) ^ key.charCodeAt(at), 0x85ebca6b)
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0) + 1
}

const toCharges = (models: unknown, blob: unknown): Charges => {
  if (typeof models !== "string" || !(blob instanceof Uint8Array) || blob.length % (WIDTH * 8) !== 0) {
    throw new SqliteError({ message: "it holds damaged counts" })
  }
  // A copy, since a view of doubles must be aligned.
  return { models: models.split("\n"), numbers: new Float64Array(new Uint8Array(blob).buffer) }
}

/** By file id. */
export const allCharges = (database: Database): ReadonlyMap<number | undefined, Charges> =>
  new Map(database.all("SELECT * FROM charges").map(([id, models, blob]) => [number(id), toCharges(models, blob)]))

const append = (numbers: Array<number>, models: Array<string>, charge: Spend | RunningCost, time: number): void => {
  const name = (charge.model ?? "unknown").replaceAll("\n", " ")
  const model = models.includes(name) ? models.indexOf(name) : models.push(name) - 1
  const key = hash(charge.key)
  if (charge.kind === "cost") return void numbers.push(-key, time, model, 0, 0, 0, 0, charge.usd)
  const { input, output, cacheWrite, cacheRead, usd = NaN } = charge
  // The lines of one response mostly follow each other: keep the best of them only.
  if (numbers.at(FIELD.key - WIDTH) === key) {
    if (output <= (numbers.at(FIELD.output - WIDTH) ?? 0)) return
    numbers.length -= WIDTH
  }
  numbers.push(key, time, model, input, output, cacheWrite, cacheRead, usd)
}

export const chargeDigest = (database: Database): Digest => ({
  // The turns that a rewind left behind were paid for too.
  wants: () => true,
  forget: (id) => database.run("DELETE FROM charges WHERE file = ?", id),
  read: (id, transcript, info, progress) =>
    Effect.gen(function* () {
      const { file, head } = transcript
      const before = progress === undefined ? undefined : storedProgress(progress)
      const resumed = before !== undefined && (yield* onlyGrew(file.path, info, before.mark)) ? before : undefined
      const [row] = resumed ? database.all("SELECT models, numbers FROM charges WHERE file = ?", id) : []
      const known = row && toCharges(row[0], row[1])
      const models = [...(known?.models ?? [])]
      const numbers = Array.from(known?.numbers ?? [])
      const memory = { ...resumed?.memory }
      let time = resumed?.time ?? 0

      const mark = yield* markOf(file.path, info)
      const { only, read } = HISTORIES[file.agent].meter
      const { offset } = yield* forEachRecordOf(transcript, { from: resumed?.offset, only }, (record) => {
        for (const charge of read(record, memory)) {
          time = timeOf(record) ?? time
          append(numbers, models, charge, time || (head?.began ?? info.mtimeMs))
        }
      })
      if (numbers.length === 0) database.run("DELETE FROM charges WHERE file = ?", id)
      else {
        const blob = new Uint8Array(new Float64Array(numbers).buffer)
        database.run("INSERT OR REPLACE INTO charges VALUES (?, ?, ?)", id, models.join("\n"), blob)
      }
      return JSON.stringify({ mark, offset, time, memory } satisfies typeof Progress.Type)
    }),
})
