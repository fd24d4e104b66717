import { type Context, Effect, Schema } from "effect"
import { array, number } from "../../agents/json.ts"
import { parseJson } from "../../system/lines.ts"
import { type Database, SqliteError } from "../../system/Sqlite.ts"
import type { Account } from "../spending/settle.ts"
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
export const USAGE_TABLES = `${LEDGER_TABLE}; CREATE TABLE charges (file INTEGER PRIMARY KEY, models TEXT, numbers BLOB)`

/** Few enough messages between threads, and little for one of them to finish alone. */
const BYTES_PER_BATCH = 4 * 2 ** 20

const storedProgress = stored(Schema.parseJson(MeterProgress))

const toNumbers = (blob: unknown): Float64Array => {
  if (!(blob instanceof Uint8Array) || blob.length % (WIDTH * Float64Array.BYTES_PER_ELEMENT) !== 0) {
    throw new SqliteError({ message: "it holds damaged counts" })
  }
  const { buffer, byteOffset } = blob.byteOffset === 0 ? blob : new Uint8Array(blob)
  return new Float64Array(buffer, byteOffset, blob.length / Float64Array.BYTES_PER_ELEMENT)
}

/** By file id. They come as one row, since each row that crosses from SQLite costs more than its numbers take to add. */
const allCharges = (database: Database): ReadonlyMap<number | undefined, Charges> => {
  const [[contents, blob] = []] = database.all(
    `SELECT json_group_array(json_array(file, json(models), length(numbers))), CAST(group_concat(numbers, '') AS BLOB)
     FROM charges WHERE length(numbers) > 0`,
  )
  const all = toNumbers(blob ?? new Uint8Array())
  let end = 0
  return new Map(
    array(parseJson(String(contents)))
      .map(array)
      .map(([id, models, bytes]) => {
        const numbers = all.subarray(end, (end += Number(bytes) / Float64Array.BYTES_PER_ELEMENT))
        return [number(id), { models: array(models).map(String), numbers }]
      }),
  )
}

const NO_CHARGES: Charges = { models: [], numbers: new Float64Array() }

export const allAccounts = (database: Database): ReadonlyArray<Account> => {
  const charges = allCharges(database)
  return indexedFiles(database).map((file) => ({ file, charges: charges.get(file.id) ?? NO_CHARGES }))
}

const store = (database: Database, id: number, { resumed, numbers, progress }: Metered): void => {
  if (resumed && numbers.length === 0) return
  const [row] = resumed ? database.all("SELECT numbers FROM charges WHERE file = ?", id) : []
  const all = row === undefined ? numbers : Float64Array.from([...toNumbers(row[0]), ...numbers])
  const blob = new Uint8Array(all.buffer)
  database.run("INSERT OR REPLACE INTO charges VALUES (?, ?, ?)", id, JSON.stringify(progress.models), blob)
}

const toMeterJob = ({ file, info, progress }: Unread): MeterJob => ({
  file,
  info,
  before: progress === undefined ? undefined : storedProgress(progress),
})

export const chargeDigest = (database: Database, meters: Context.Tag.Service<Meters>): Digest => ({
  // The turns that a rewind left behind were paid for too.
  wants: () => true,
  forget: (id) => database.run("DELETE FROM charges WHERE file = ?", id),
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
