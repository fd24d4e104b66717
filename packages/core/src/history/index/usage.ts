import type { Path } from "@effect/platform"
import type { TokenTotals, UsageReport, UsageRow } from "@muster/contracts"
import { Effect, Order } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { Host } from "../../system/Host.ts"
import type { Database } from "../../system/Sqlite.ts"
import { projectRoot } from "../projectRoot.ts"
import { projectFilter } from "../scan/projectFilter.ts"
import type { UsageOptions } from "../SessionIndex.ts"
import { allCharges } from "./charges.ts"
import { type IndexedFile, indexedFiles } from "./ledger.ts"
import { FIELD, WIDTH } from "./metering.ts"
import { settle } from "./settle.ts"

/** Every time zone's days begin on a quarter of an hour. */
const QUARTER_HOUR = 15 * 60_000
/** Subagents nest a few deep at most. The bound ends a loop of parents. */
const MAX_NESTING = 16

type Sum = { -readonly [Key in keyof TokenTotals]: TokenTotals[Key] }

const emptySum = (): Sum => ({ input: 0, output: 0, cacheWrite: 0, cacheRead: 0, total: 0 })

const addCharge = (sum: Sum, numbers: Float64Array, at: number): void => {
  sum.input += numbers[at + FIELD.input] ?? 0
  sum.output += numbers[at + FIELD.output] ?? 0
  sum.cacheWrite += numbers[at + FIELD.cacheWrite] ?? 0
  sum.cacheRead += numbers[at + FIELD.cacheRead] ?? 0
  const usd = numbers[at + FIELD.usd] ?? NaN
  if (usd > 0) sum.costUsd = (sum.costUsd ?? 0) + usd
}

const closed = ({ costUsd, ...sum }: Sum): TokenTotals => ({
  ...sum,
  total: sum.input + sum.output + sum.cacheWrite + sum.cacheRead,
  ...(costUsd !== undefined && { costUsd: Number(costUsd.toFixed(6)) }),
})

const makeLocalDay = (): ((time: number) => string) => {
  const days = new Map<number, string>()
  return (time) => {
    const quarter = Math.floor(time / QUARTER_HOUR)
    const known = days.get(quarter)
    if (known !== undefined) return known
    const day = new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
    days.set(quarter, day)
    return day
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

export const usageReport = (
  database: Database,
  { by = "day", agent, project, since = -Infinity, until = Infinity, workers }: UsageOptions,
): Effect.Effect<UsageReport, never, FileReader | Host | Path.Path> =>
  Effect.gen(function* () {
    const inProject = yield* projectFilter(project)
    const rootOf = yield* Effect.cachedFunction(projectRoot)
    const files = indexedFiles(database)
    const chargesOf = allCharges(database)
    const ownerOf = makeOwnerOf(files)
    const localDay = makeLocalDay()
    const accounts = files.flatMap((file) => {
      const charges = chargesOf.get(file.id)
      return charges !== undefined && (agent ?? file.agent) === file.agent ? [{ file, charges }] : []
    })

    const sums = new Map<string, Sum>()
    const totals = emptySum()
    const addUp = (numbers: Float64Array, keyAt: (at: number) => string): void => {
      for (let at = 0; at < numbers.length; at += WIDTH) {
        const time = numbers[at + FIELD.time] ?? 0
        if (time < since || time >= until) continue
        const key = keyAt(at)
        const sum = sums.get(key) ?? emptySum()
        sums.set(key, sum)
        addCharge(sum, numbers, at)
        addCharge(totals, numbers, at)
      }
    }
    for (const { file, charges } of settle(accounts)) {
      const { models, numbers } = charges
      const { session, cwd } = ownerOf(file)
      if (project !== undefined && !(yield* inProject(cwd))) continue
      if (by === "day") addUp(numbers, (at) => localDay(numbers[at + FIELD.time] ?? 0))
      else if (by === "model") addUp(numbers, (at) => models[numbers[at + FIELD.model] ?? 0] ?? "unknown")
      else {
        const key =
          by === "session" ? session : by === "worker" ? workers?.get(session) : yield* rootOf(cwd ?? "unknown")
        if (key !== undefined) addUp(numbers, () => key)
      }
    }

    const order = (a: UsageRow, b: UsageRow): number =>
      (by === "day" ? 0 : b.total - a.total) || Order.string(a.key, b.key)
    const rows = [...sums].map(([key, sum]) => ({ key, ...closed(sum) }))
    return { by, rows: rows.filter(({ total, costUsd }) => total > 0 || costUsd).sort(order), totals: closed(totals) }
  })
