import type { AgentSessionScanError, FileError, ModelPrice, TokenTotals, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { TranscriptFile, Uncharged } from "../../agents/AgentHistory.ts"
import { readerOf } from "../../agents/histories.ts"
import { Settings } from "../../settings/Settings.ts"
import { stampOf } from "../../system/stamp.ts"
import { indexedFileOf } from "../index/ledger.ts"
import { FIELD, type Metered, meterTranscript, WIDTH } from "../index/metering.ts"
import { type HistoryBase, makeSkips, settingsFailure, type StoredFile, withInfo } from "../scan/inventory.ts"
import { costOf, dearestFor, type Price, priceOf } from "./prices.ts"
import { usageReport } from "./report.ts"
import type { Account } from "./settle.ts"
import { transcriptsOf } from "./worker.ts"

/** What a worker has spent, as a budget counts it: nothing is taken for free. */
export interface Spent extends TokenTotals {
  /** An estimate, unless `unpriced` is empty. */
  readonly costUsd: number
  /** The models whose cost is estimated. */
  readonly unpriced: ReadonlyArray<string>
  /** Its agent has turned out to tell of no use, so no budget can be kept. */
  readonly isUncounted: boolean
}

type Prices = Readonly<Record<string, ModelPrice | null>>

interface Charge {
  readonly model: string
  readonly numbers: Float64Array
  readonly at: number
  readonly isRunningCost: boolean
}

const chargesOf = (accounts: ReadonlyArray<Account>): ReadonlyArray<Charge> =>
  accounts.flatMap(({ charges: { models, numbers } }) =>
    Array.from({ length: numbers.length / WIDTH }, (_, row) => {
      const at = row * WIDTH
      const model = models[numbers[at + FIELD.model] ?? 0] ?? "unknown"
      return { model, numbers, at, isRunningCost: (numbers[at + FIELD.key] ?? 0) < 0 }
    }),
  )

const recordedBy = ({ numbers, at }: Charge): number => numbers[at + FIELD.usd] || 0
const withoutTier = (model: string): string => model.replace(/\+.*/, "")

/**
 * By model, what its agent last said that it cost, as a part of what those tokens would cost at the dearest rate. That
 * prices the tokens since then too. It is 0 where the agent names no tokens, as it then reports its cost all along.
 */
const sharesOf = (charges: ReadonlyArray<Charge>): ReadonlyMap<string, number> => {
  const reports = new Map(charges.filter((it) => it.isRunningCost && recordedBy(it) > 0).map((it) => [it.model, it]))
  return new Map(
    [...reports].map(([model, report]) => {
      const dearest = costOf(dearestFor(model), report.numbers, report.at)
      return [model, dearest > 0 ? recordedBy(report) / dearest : 0]
    }),
  )
}

/** What the settled charges of a model without a price cost beyond what `usage` shows for them. */
const surcharge = (model: string, charges: ReadonlyArray<Charge>, share: number | undefined): number => {
  const dearest = dearestFor(share === undefined ? model : withoutTier(model))
  let usd = 0
  for (const charge of charges.filter((it) => it.model === model)) {
    if (charge.isRunningCost) usd -= recordedBy(charge)
    else if (recordedBy(charge) === 0) usd += (share ?? 1) * costOf(dearest, charge.numbers, charge.at)
  }
  return Math.max(0, usd)
}

/** Tokens of an unknown kind count as input that isn't cached. */
const costOfUncharged = ({ model, tokens }: Uncharged, own: Prices): number => {
  const price: Price = priceOf(model, own) ?? dearestFor(model)
  return (tokens * (price.periods.at(-1)?.rates[0] ?? 0)) / 1e6
}

type Read = Metered & { readonly stored: StoredFile }

/** How far each transcript has been read, so that only new bytes are. An entry goes with its record. */
const readings = new WeakMap<WorkerRecord, ReadonlyMap<string, Read>>()

const readOn = (stored: StoredFile, before: Read | undefined): Effect.Effect<Read, FileError, HistoryBase> =>
  before && stampOf(before.stored.info) === stampOf(stored.info)
    ? Effect.succeed(before)
    : Effect.map(meterTranscript({ ...stored, before: before?.progress }), (read) => ({
        ...read,
        stored,
        numbers: before && read.resumed ? Float64Array.from([...before.numbers, ...read.numbers]) : read.numbers,
      }))

/**
 * What a worker has spent since it became one. Its agent's home is searched once for each record, so `live` has to name
 * the transcripts that may have begun since.
 */
export const spentSoFar = (
  record: WorkerRecord,
  live: ReadonlyArray<TranscriptFile>,
): Effect.Effect<Spent, AgentSessionScanError | FileError, HistoryBase> =>
  Effect.gen(function* () {
    const before = readings.get(record)
    const known = before ? [...before.values()].map(({ stored }) => stored) : yield* transcriptsOf(record)
    const files = new Map([...live, ...known.map(({ file }) => file)].map((file) => [file.path, file]))
    const present = yield* withInfo([...files.values()], makeSkips())
    const reads = yield* Effect.forEach(present, (stored) => readOn(stored, before?.get(stored.file.path)))
    readings.set(record, new Map(reads.map((read) => [read.stored.file.path, read])))

    const accounts = reads.map(({ stored, head, progress, numbers }, id) => ({
      file: indexedFileOf(id, stored, head),
      charges: { models: progress.models, numbers: numbers.slice() },
    }))
    const [charges, since] = [chargesOf(accounts), Date.parse(record.created_at)]
    // The report settles the accounts, which turns running costs into increments.
    const shares = sharesOf(charges)
    const { totals } = yield* usageReport(accounts, { by: "model", since })
    const { costUsd = 0, total, unpriced = [] } = totals
    const own = charges.filter(({ numbers, at }) => (numbers[at + FIELD.time] ?? 0) >= since)

    const { prices } = yield* Effect.mapError(Settings.current, settingsFailure)
    const gaps = (yield* Effect.forEach(reads, ({ stored, progress }) =>
      Effect.map(readerOf(stored.file), ({ meter }) => meter.uncharged?.(progress.memory) ?? []),
    )).flat()
    const unpaid = gaps.filter(({ model, tokens }) => tokens > 0 && !shares.has(model))
    const estimates = [
      ...unpriced.map((model) => surcharge(model, own, shares.get(withoutTier(model)))),
      ...unpaid.map((gap) => costOfUncharged(gap, prices)),
    ]
    return {
      ...totals,
      total: gaps.reduce((sum, { tokens }) => sum + tokens, total),
      costUsd: Number(estimates.reduce((sum, usd) => sum + usd, costUsd).toFixed(6)),
      unpriced: [...new Set([...unpriced, ...unpaid.map(({ model }) => model)])],
      isUncounted: gaps.some(({ isSilent }) => isSilent),
    }
  })
