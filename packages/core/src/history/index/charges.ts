import { type Context, Effect, Predicate, Schema } from "effect"
import { array } from "../../agents/json.ts"
import { parseJson } from "../../system/lines.ts"
import { type Database, SqliteError } from "../../system/Sqlite.ts"
import type { UsageOptions } from "../SessionIndex.ts"
import { type Account, withCopies } from "../spending/settle.ts"
import { isCutBy, summarise, type Summary } from "../spending/sums.ts"
import type { Digest, Unread } from "./Digest.ts"
import { indexedFiles, LEDGER_TABLE, stored } from "./ledger.ts"
import {
  type Charges,
  type Metered,
  type MeterJob,
  MeterProgress,
  type Meters,
  meterTranscript,
  WIDTH,
} from "./metering.ts"

/** A transcript's charges are one blob: a row for each response would take longer to store than to find. */
export const USAGE_TABLES = `${LEDGER_TABLE};
  CREATE TABLE charges (file INTEGER PRIMARY KEY, numbers BLOB);
  CREATE TABLE summaries (file INTEGER PRIMARY KEY, models TEXT, keys BLOB, sums BLOB)`

/** Few enough messages between threads and commits, and little for one thread to finish alone. */
const BYTES_PER_BATCH = 12 * 2 ** 20

const storedProgress = stored(Schema.parseJson(MeterProgress))

const toBlob = ({ buffer }: Float64Array): Uint8Array => new Uint8Array(buffer)

/** A function that gives the blob's next so many bytes, as rows of `width` numbers. */
const makeCutter = (blob: unknown, width: number): ((bytes: unknown) => Float64Array) => {
  const given = blob instanceof Uint8Array ? blob : new Uint8Array()
  const { buffer, length } = given.byteOffset === 0 ? given : new Uint8Array(given)
  let end = 0
  return (bytes) => {
    const start = end
    end += Number(bytes)
    if (end > length || (end - start) % (width * Float64Array.BYTES_PER_ELEMENT) !== 0)
      throw new SqliteError({ message: "it holds damaged counts" })
    return new Float64Array(buffer, start, (end - start) / Float64Array.BYTES_PER_ELEMENT)
  }
}

/** Blobs come joined into one, since each row that crosses from SQLite costs more than its numbers take to add. */
const joined = (column: string): string => `CAST(group_concat(${column}, '') AS BLOB)`

const rowsIn = (json: unknown): ReadonlyArray<ReadonlyArray<unknown>> => array(parseJson(String(json))).map(array)

const numbersOf = (database: Database, ids: ReadonlyArray<number>): ReadonlyMap<unknown, Float64Array> => {
  const [[rows, blob] = []] = database.all(
    `SELECT json_group_array(json_array(file, length(numbers))), ${joined("numbers")}
     FROM charges WHERE file IN (SELECT value FROM json_each(?))`,
    JSON.stringify(ids),
  )
  const next = makeCutter(blob, WIDTH)
  return new Map(rowsIn(rows).map(([id, bytes]) => [id, next(bytes)]))
}

interface Stored extends Summary {
  readonly id: number
  readonly models: ReadonlyArray<string>
}

const allSummaries = (database: Database): ReadonlyArray<Stored> => {
  const [[rows, keys, sums] = []] = database.all(
    `SELECT json_group_array(json_array(file, json(models), length(keys), length(sums))), ${joined("keys")}, ${joined("sums")}
     FROM summaries`,
  )
  const [nextKeys, nextSums] = [makeCutter(keys, 1), makeCutter(sums, WIDTH)]
  return rowsIn(rows).map((row) => ({
    id: Number(row[0]),
    models: array(row[1]).map(String),
    keys: nextKeys(row[2]),
    sums: nextSums(row[3]),
  }))
}

const NO_CHARGES: Charges = { models: [], numbers: new Float64Array() }

/** A transcript's sums stand for its responses, unless one of those has a copy or a bound of the period falls among them. */
export const allAccounts = (database: Database, { since, until }: UsageOptions): ReadonlyArray<Account> => {
  const summaries = allSummaries(database)
  const copied = withCopies(summaries.map(({ keys }) => keys))
  const bounds = [since, until].filter(Predicate.isNumber)
  const inFull = summaries.filter((one, at) => copied.has(at) || bounds.some((time) => isCutBy(one, time)))
  const responses = numbersOf(
    database,
    inFull.map(({ id }) => id),
  )
  if (responses.size < inFull.length) throw new SqliteError({ message: "it lacks some counts" })
  const charges = new Map(summaries.map(({ id, models, sums }) => [id, { models, numbers: responses.get(id) ?? sums }]))
  return indexedFiles(database).map((file) => ({ file, charges: charges.get(file.id) ?? NO_CHARGES }))
}

const store = (database: Database, id: number, { resumed, numbers, progress: { models } }: Metered): void => {
  if (resumed && numbers.length === 0) return
  const before = resumed ? numbersOf(database, [id]).get(id) : undefined
  const all = before === undefined ? numbers : Float64Array.from([...before, ...numbers])
  const { keys, sums } = summarise({ models, numbers: all })
  database.run("INSERT OR REPLACE INTO charges VALUES (?, ?)", id, toBlob(all))
  database.run(
    "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?)",
    id,
    JSON.stringify(models),
    toBlob(keys),
    toBlob(sums),
  )
}

const toMeterJob = ({ file, info, progress }: Unread): MeterJob => ({
  file,
  info,
  before: progress === undefined ? undefined : storedProgress(progress),
})

export const chargeDigest = (database: Database, meters: Context.Tag.Service<Meters>): Digest => ({
  // The turns that a rewind left behind were paid for too.
  wants: () => true,
  forget: (id) => {
    for (const table of ["charges", "summaries"]) database.run(`DELETE FROM ${table} WHERE file = ?`, id)
  },
  begin: (bytes) =>
    Effect.map(meters.open(bytes), ({ concurrency, meter }) => ({
      concurrency,
      bytesPerBatch: BYTES_PER_BATCH,
      prepare: (batch) =>
        Effect.map(meter(batch.map(toMeterJob)), (results) => (job, at) => {
          const metered = results[at]
          return Effect.map(metered ? Effect.succeed(metered) : meterTranscript(toMeterJob(job)), (metered) => {
            store(database, job.id, metered)
            return { head: metered.head, progress: JSON.stringify(metered.progress) }
          })
        }),
    })),
})
