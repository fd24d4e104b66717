import type { AgentSessionScanError, TokenTotals, UsageReport, UsageRow } from "@muster/contracts"
import { DateTime, Effect, Order } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { isoTime } from "../../time.ts"
import type { IndexedFile } from "../index/ledger.ts"
import { type Charges, FIELD, WIDTH } from "../index/metering.ts"
import { projectRoot } from "../projectRoot.ts"
import { type HistoryBase, settingsFailure } from "../scan/inventory.ts"
import { projectFilter } from "../scan/projectFilter.ts"
import type { UsageOptions } from "../SessionIndex.ts"
import { costOf, type Price, priceOf } from "./prices.ts"
import { type Account, settle } from "./settle.ts"
import { QUARTER_HOUR } from "./sums.ts"

const DAY = 86_400_000
/** Subagents nest a few deep at most. The bound ends a loop of parents. */
const MAX_NESTING = 16

class Sum {
  input = 0
  output = 0
  cacheWrite = 0
  cacheRead = 0
  usd = 0
  isPriced = false
  readonly unpriced = new Set<string>()

  /** A response costs the user's price, else what its agent recorded, else the listed price. */
  add(numbers: Float64Array, at: number, model: string, price: Price | undefined): void {
    const recorded = numbers[at + FIELD.usd] ?? 0
    // An agent's running cost is all that is known of a model without a price, and may cover only some of its tokens.
    if ((numbers[at + FIELD.key] ?? 0) < 0) return price === undefined && recorded > 0 ? this.pay(recorded) : undefined
    const input = numbers[at + FIELD.input] ?? 0
    const output = numbers[at + FIELD.output] ?? 0
    const cacheWrite = numbers[at + FIELD.cacheWrite] ?? 0
    const cacheRead = numbers[at + FIELD.cacheRead] ?? 0
    this.input += input
    this.output += output
    this.cacheWrite += cacheWrite
    this.cacheRead += cacheRead
    if (recorded > 0 && !price?.isOwn) this.pay(recorded)
    else if (input + output + cacheWrite + cacheRead === 0) return
    else if (price === undefined) this.unpriced.add(model)
    else this.pay(costOf(price, numbers, at))
  }

  private pay(usd: number): void {
    this.usd += usd
    this.isPriced = true
  }
}

/** Costs often end in half a millionth, and the order of their adding must not decide which way that goes. */
const toMillionths = (usd: number): number => Math.round(Number((usd * 1e6).toFixed(3))) / 1e6

const totalOf = (sums: ReadonlyArray<Sum>): TokenTotals => {
  const all = (key: "input" | "output" | "cacheWrite" | "cacheRead" | "usd"): number =>
    sums.reduce((total, sum) => total + sum[key], 0)
  const [input, output, cacheWrite, cacheRead] = [all("input"), all("output"), all("cacheWrite"), all("cacheRead")]
  const unpriced = [...new Set(sums.flatMap((sum) => [...sum.unpriced]))].sort()
  return {
    ...{ input, output, cacheWrite, cacheRead, total: input + output + cacheWrite + cacheRead },
    ...(sums.some(({ isPriced }) => isPriced) && { costUsd: toMillionths(all("usd")) }),
    ...(unpriced.length > 0 && { unpriced }),
  }
}

/** Names the local day of a quarter of an hour since the epoch. */
const makeLocalDay = (timeZone: DateTime.TimeZone | undefined): ((quarter: number) => string) => {
  const offsets = new Map<number, number>()
  const offsetAt = (time: number): number => {
    if (timeZone === undefined) return -new Date(time).getTimezoneOffset() * 60_000
    const offset = offsets.get(time) ?? DateTime.zonedOffset(DateTime.unsafeMakeZoned(time, { timeZone }))
    offsets.set(time, offset)
    return offset
  }
  const names = new Map<number, string>()
  return (quarter) => {
    const time = quarter * QUARTER_HOUR
    const day = Math.floor((time + offsetAt(time)) / DAY)
    const name = names.get(day) ?? isoTime(day * DAY).slice(0, 10)
    names.set(day, name)
    return name
  }
}

/** The session that a file's tokens count towards, and that session's directory. */
const makeOwnerOf = (
  files: ReadonlyArray<IndexedFile>,
): ((file: IndexedFile) => Pick<IndexedFile, "session" | "cwd">) => {
  const bySession = new Map(files.map((file) => [file.session, file]))
  return (file) => {
    let owner = file
    for (let depth = 0; owner.parent !== null && depth < MAX_NESTING; depth++) {
      owner = bySession.get(owner.parent) ?? { ...owner, session: owner.parent, parent: null }
    }
    return owner
  }
}

/** Adds up and prices the accounts, whose numbers it rewrites. */
export const usageReport = (
  accounts: ReadonlyArray<Account>,
  { by = "day", agent, project, since = -Infinity, until = Infinity, workers, timeZone }: UsageOptions,
): Effect.Effect<UsageReport, AgentSessionScanError, HistoryBase> =>
  Effect.gen(function* () {
    const inProject = yield* projectFilter(project)
    const rootOf = yield* Effect.cachedFunction(projectRoot)
    const { prices: own } = yield* Effect.mapError(Settings.current, settingsFailure)
    const ownerOf = makeOwnerOf(accounts.map(({ file }) => file))
    const localDay = makeLocalDay(timeZone)
    const known = new Map<string, Price | undefined>()
    const priced = (model: string): Price | undefined =>
      (known.has(model) ? known : known.set(model, priceOf(model, own))).get(model)

    const sums = new Map<string, Sum>()
    const sumOf = (key: string): Sum => sums.get(key) ?? (sums.set(key, new Sum()), sumOf(key))
    const addUp = (
      { models, numbers }: Charges,
      field: number,
      unit: number,
      keyOf: (value: number) => string,
    ): void => {
      const prices = models.map(priced)
      let last = NaN
      let sum: Sum | undefined
      for (let at = 0; at < numbers.length; at += WIDTH) {
        const time = numbers[at + FIELD.time] ?? 0
        if (time < since || time >= until) continue
        // Neighbours mostly belong to one row, and finding the row costs more than adding to it.
        const group = Math.floor((numbers[at + field] ?? 0) / unit)
        if (group !== last) sum = sumOf(keyOf((last = group)))
        const model = numbers[at + FIELD.model] ?? 0
        sum?.add(numbers, at, models[model] ?? "unknown", prices[model])
      }
    }
    for (const { file, charges } of settle(accounts.filter(({ file }) => (agent ?? file.agent) === file.agent))) {
      const { session, cwd } = ownerOf(file)
      if (project !== undefined && !(yield* inProject(cwd))) continue
      if (by === "day") addUp(charges, FIELD.time, QUARTER_HOUR, localDay)
      else if (by === "model") addUp(charges, FIELD.model, 1, (model) => charges.models[model] ?? "unknown")
      else {
        const key =
          by === "session" ? session : by === "worker" ? workers?.get(session) : yield* rootOf(cwd ?? "unknown")
        if (key !== undefined) addUp(charges, FIELD.model, 1, () => key)
      }
    }

    const order = (a: UsageRow, b: UsageRow): number =>
      (by === "day" ? 0 : b.total - a.total) || Order.string(a.key, b.key)
    const rows = [...sums].map(([key, sum]) => ({ key, ...totalOf([sum]) }))
    const totals = totalOf([...sums.values()])
    return {
      by,
      rows: rows.filter(({ total, costUsd }) => total > 0 || costUsd).sort(order),
      totals: { ...totals, unpriced: totals.unpriced ?? [] },
    }
  })
