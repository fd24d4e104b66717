import type { FileError } from "@muster/contracts"
import { Context, Effect, Schema, type Scope } from "effect"
import type { Head, RunningCost, Spend } from "../../agents/AgentHistory.ts"
import { readerOf } from "../../agents/histories.ts"
import { timeOf } from "../../agents/records.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { forEachRecordOf, openTranscript } from "../conversation/transcript.ts"
import { markOf, onlyGrew } from "../mark.ts"
import type { StoredFile } from "../scan/inventory.ts"

/** `key` is a hash, negative for a running cost. `model` is a position in the file's list. `usd` is NaN if unknown. */
export const FIELD = {
  key: 0,
  time: 1,
  model: 2,
  input: 3,
  output: 4,
  cacheWrite: 5,
  cacheRead: 6,
  lasting: 7,
  usd: 8,
} as const
export const WIDTH = 9

/** A charge is a response or a running cost: `WIDTH` numbers. */
export interface Charges {
  readonly models: ReadonlyArray<string>
  readonly numbers: Float64Array
}

export const MeterProgress = Schema.Struct({
  mark: Schema.String,
  offset: Schema.Number,
  /** Of the last response: a running cost has no time of its own. */
  time: Schema.Number,
  models: Schema.Array(Schema.String),
  memory: Schema.Record({ key: Schema.String, value: Schema.String }),
})

/** Plain data, as is its result, so that another thread can do it. */
export interface MeterJob extends StoredFile {
  readonly before: typeof MeterProgress.Type | undefined
}

export interface Metered {
  readonly head: Head | undefined
  readonly progress: typeof MeterProgress.Type
  /** The charges follow those read before; otherwise they replace them. */
  readonly resumed: boolean
  readonly numbers: Float64Array
}

/** By job. One that failed has none: `meterTranscript` tells why. */
export type MeterResults = ReadonlyArray<Metered | undefined>

export interface Metering {
  /** How many batches keep it busy. */
  readonly concurrency: number
  readonly meter: (jobs: ReadonlyArray<MeterJob>) => Effect.Effect<MeterResults, never, FileReader>
}

/** Where `meterTranscript` runs: a first count parses hundreds of megabytes, which is worth other threads. */
export class Meters extends Context.Tag("muster/Meters")<
  Meters,
  { readonly open: (bytes: number) => Effect.Effect<Metering, never, Scope.Scope> }
>() {}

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

const amountsOf = (charge: Spend | RunningCost): ReadonlyArray<number> =>
  charge.kind === "cost"
    ? [0, 0, 0, 0, 0, charge.usd]
    : [charge.input, charge.output, charge.cacheWrite, charge.cacheRead, charge.lasting ?? 0, charge.usd ?? NaN]

/** The charges in the part of a transcript that `before` hasn't read. */
export const meterTranscript = ({ file, info, before }: MeterJob): Effect.Effect<Metered, FileError, FileReader> =>
  Effect.gen(function* () {
    const transcript = yield* openTranscript(file)
    const since = before !== undefined && (yield* onlyGrew(file.path, info, before.mark)) ? before : undefined
    const mark = yield* markOf(file.path, info)
    const { only, read } = (yield* readerOf(file)).meter
    const numbers: Array<number> = []
    const models = [...(since?.models ?? [])]
    const memory = { ...since?.memory }
    let time = since?.time ?? 0
    let lastKey: string | undefined

    const { offset } = yield* forEachRecordOf(transcript, { from: since?.offset, only }, (record) => {
      for (const charge of read(record, memory)) {
        // The lines of one response mostly follow each other, so most copies end here.
        if (charge.kind === "response" && charge.key === lastKey) {
          const isBetter = charge.output > (numbers.at(FIELD.output - WIDTH) ?? 0)
          if (isBetter) numbers.splice(FIELD.input - WIDTH, WIDTH, ...amountsOf(charge))
          continue
        }
        lastKey = charge.key
        time = timeOf(record) ?? time
        const name = charge.model ?? "unknown"
        const model = models.includes(name) ? models.indexOf(name) : models.push(name) - 1
        const key = charge.kind === "cost" ? -hash(charge.key) : hash(charge.key)
        numbers.push(key, time || (transcript.head?.began ?? info.mtimeMs), model, ...amountsOf(charge))
      }
    })
    const progress = { mark, offset, time, models, memory }
    return { head: transcript.head, progress, resumed: since !== undefined, numbers: new Float64Array(numbers) }
  })

export const meterEach: Metering["meter"] = (jobs) =>
  Effect.forEach(jobs, (job) => Effect.orElseSucceed(meterTranscript(job), () => undefined))
