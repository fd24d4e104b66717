import type { FileError } from "@muster/contracts"
import { Context, Effect, Schema, type Scope } from "effect"
import type { AgentHistory, Head, Meter } from "../../agents/AgentHistory.ts"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { historyOf, readerOf } from "../../agents/histories.ts"
import { type JsonObject, object } from "../../agents/json.ts"
import { timeOf } from "../../agents/records.ts"
import { type FileInfo, FileReader } from "../../system/FileReader.ts"
import { LF, parseLine } from "../../system/lines.ts"
import { forEachRecordOf, openTranscript } from "../conversation/transcript.ts"
import { markIn, markOf, onlyGrew } from "../mark.ts"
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
  readonly meter: (jobs: ReadonlyArray<MeterJob>) => Effect.Effect<MeterResults, never, Agents | FileReader>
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

const NO_TOKENS = { input: 0, output: 0, cacheWrite: 0, cacheRead: 0 }

/** Gathers one transcript's charges, going on from `since`. */
class Tally {
  private readonly numbers: Array<number> = []
  private readonly models: Array<string>
  private readonly memory: Record<string, string>
  private time: number
  private lastKey: string | undefined

  constructor(
    private readonly meter: Meter,
    private readonly since?: typeof MeterProgress.Type,
  ) {
    this.models = [...(since?.models ?? [])]
    this.memory = { ...since?.memory }
    this.time = since?.time ?? 0
  }

  add(record: JsonObject): void {
    const { numbers, models } = this
    for (const charge of this.meter.read(record, this.memory)) {
      // The lines of one response mostly follow each other, so most copies end here.
      if (charge.kind === "response" && charge.key === this.lastKey) {
        if (charge.output <= (numbers[numbers.length - WIDTH + FIELD.output] ?? 0)) continue
      } else {
        this.lastKey = charge.key
        this.time = timeOf(record) ?? this.time
        const name = (charge.model ?? "unknown") + (charge.kind === "response" && charge.tier ? `+${charge.tier}` : "")
        const known = models.indexOf(name)
        const model = known === -1 ? models.push(name) - 1 : known
        numbers.push(charge.kind === "cost" ? -hash(charge.key) : hash(charge.key), this.time, model, 0, 0, 0, 0, 0, 0)
      }
      const at = numbers.length - WIDTH
      const tokens = charge.kind === "cost" ? (charge.tokens ?? NO_TOKENS) : charge
      numbers[at + FIELD.input] = tokens.input
      numbers[at + FIELD.output] = tokens.output
      numbers[at + FIELD.cacheWrite] = tokens.cacheWrite
      numbers[at + FIELD.cacheRead] = tokens.cacheRead
      numbers[at + FIELD.lasting] = charge.kind === "cost" ? 0 : (charge.lasting ?? 0)
      numbers[at + FIELD.usd] = charge.usd ?? NaN
    }
  }

  close(head: Head | undefined, info: FileInfo, mark: string, offset: number): Metered {
    const { time, models, memory } = this
    const numbers = new Float64Array(this.numbers)
    for (let at = FIELD.time; numbers[at] === 0; at += WIDTH) numbers[at] = head?.began ?? info.mtimeMs
    return { head, progress: { mark, offset, time, models, memory }, resumed: this.since !== undefined, numbers }
  }
}

/** The charges in the part of a transcript that `before` hasn't read. */
export const meterTranscript = ({
  file,
  info,
  before,
}: MeterJob): Effect.Effect<Metered, FileError, Agents | FileReader> =>
  Effect.gen(function* () {
    const transcript = yield* openTranscript(file)
    const since = before !== undefined && (yield* onlyGrew(file.path, info, before.mark)) ? before : undefined
    const mark = yield* markOf(file.path, info)
    const { meter } = yield* readerOf(file)
    const tally = new Tally(meter, since)
    const { offset } = yield* forEachRecordOf(
      transcript,
      { from: since?.offset, only: meter.only, brief: meter.brief },
      (record) => tally.add(record),
    )
    return tally.close(transcript.head, info, mark, offset)
  })

/** A file up to this size is counted from one read: opening it for its head, its mark and each chunk takes longer. */
const WHOLE_BYTES = 16 * 2 ** 20
/** A head that isn't whole by then is of a rare kind. */
const HEAD_LINES = 32

/** What `meterTranscript` gives for a file with these bytes, if it is of the usual kind. */
const meterWhole = (
  { meter, headFinder }: AgentHistory,
  { file, info }: MeterJob,
  bytes: Uint8Array,
): Metered | undefined => {
  if (headFinder === undefined || bytes.length !== info.size || bytes.at(-1) !== LF) return undefined
  const [tally, find] = [new Tally(meter), headFinder(file)]
  let head: Head | undefined
  for (let start = 0, lines = 0, end = bytes.indexOf(LF); end !== -1; start = end + 1, end = bytes.indexOf(LF, start)) {
    // A Buffer's own `subarray` costs several times as much.
    const line = new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start)
    const counts = meter.only(line)
    if (head !== undefined && !counts) continue
    const record = (head && meter.brief?.(line)) ?? object(parseLine(line))
    head ??= find(record)
    if (head?.base !== undefined || (head === undefined && ++lines > HEAD_LINES)) return undefined
    if (counts) tally.add(record)
  }
  return head && tally.close(head, info, markIn(bytes, info), info.size)
}

export const meterEach: Metering["meter"] = (jobs) =>
  Effect.gen(function* () {
    const histories = new Map((yield* allAgents).map((agent) => [agent.name, historyOf(agent)]))
    const small = jobs
      .filter(({ file, info, before }) => !before && info.size < WHOLE_BYTES && file.path.endsWith(".jsonl"))
      .map((job) => ({ job, path: job.file.path, history: histories.get(job.file.agent) }))
      .filter(({ history }) => history?.headFinder)
    const length = small.reduce((most, { job }) => Math.max(most, job.info.size + 1), 0)
    const quick = yield* (yield* FileReader).peekEach(
      small,
      length,
      ({ job, history }, bytes) => history && meterWhole(history, job, bytes),
    )
    const done = new Map(small.map(({ job }, at) => [job, quick[at]]))
    for (const job of jobs) {
      if (!done.get(job)) done.set(job, yield* Effect.orElseSucceed(meterTranscript(job), () => undefined))
    }
    return jobs.map((job) => done.get(job))
  })
