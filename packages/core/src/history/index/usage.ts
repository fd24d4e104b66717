import type { Path } from "@effect/platform"
import type { TokenTotals, UsageReport, UsageRow } from "@muster/contracts"
import { Effect, Order } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { Host } from "../../system/Host.ts"
import type { Database } from "../../system/Sqlite.ts"
import { isoTime } from "../../time.ts"
import { projectRoot } from "../projectRoot.ts"
import { projectFilter } from "../scan/projectFilter.ts"
import type { UsageOptions } from "../SessionIndex.ts"
import { allCharges } from "./charges.ts"
import { type IndexedFile, indexedFiles } from "./ledger.ts"
import { FIELD, WIDTH } from "./metering.ts"
import { settle } from "./settle.ts"

/** Every time zone's days begin on a quarter of an hour. */
const QUARTER_HOUR = 15 * 60_000
const DAY = 86_400_000
/** Subagents nest a few deep at most. The bound ends a loop of parents. */
const MAX_NESTING = 16

/** Laid out as one charge is. */
type Sum = Float64Array

const emptySum = (): Sum => new Float64Array(WIDTH)

const addCharge = (sum: Sum, numbers: Float64Array, at: number): Sum => {
  for (let field = FIELD.input; field < WIDTH; field++) sum[field] = (sum[field] ?? 0) + (numbers[at + field] || 0)
  return sum
}

const closed = (sum: Sum): TokenTotals => {
  const [input = 0, output = 0, cacheWrite = 0, cacheRead = 0, usd = 0] = sum.subarray(FIELD.input)
  const total = input + output + cacheWrite + cacheRead
  return { input, output, cacheWrite, cacheRead, total, ...(usd > 0 && { costUsd: Number(usd.toFixed(6)) }) }
}

/** Names the local day of a quarter of an hour since the epoch. */
const makeLocalDay = (): ((quarter: number) => string) => {
  const names = new Map<number, string>()
  return (quarter) => {
    const time = quarter * QUARTER_HOUR
    const day = Math.floor((time - new Date(time).getTimezoneOffset() * 60_000) / DAY)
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
    const sumOf = (key: string): Sum => sums.get(key) ?? (sums.set(key, emptySum()), sumOf(key))
    const addUp = (numbers: Float64Array, field: number, unit: number, keyOf: (value: number) => string): void => {
      let [last, sum] = [NaN, emptySum()]
      for (let at = 0; at < numbers.length; at += WIDTH) {
        const time = numbers[at + FIELD.time] ?? 0
        if (time < since || time >= until) continue
        // Neighbours mostly belong to one row, and finding the row costs more than adding to it.
        const group = Math.floor((numbers[at + field] ?? 0) / unit)
        if (group !== last) sum = sumOf(keyOf((last = group)))
        addCharge(sum, numbers, at)
      }
    }
    for (const { file, charges } of settle(accounts)) {
      const { models, numbers } = charges
      const { session, cwd } = ownerOf(file)
      if (project !== undefined && !(yield* inProject(cwd))) continue
      if (by === "day") addUp(numbers, FIELD.time, QUARTER_HOUR, localDay)
      else if (by === "model") addUp(numbers, FIELD.model, 1, (model) => models[model] ?? "unknown")
      else {
        const key =
          by === "session" ? session : by === "worker" ? workers?.get(session) : yield* rootOf(cwd ?? "unknown")
        if (key !== undefined) addUp(numbers, FIELD.model, 1, () => key)
      }
    }

    const order = (a: UsageRow, b: UsageRow): number =>
      (by === "day" ? 0 : b.total - a.total) || Order.string(a.key, b.key)
    const totals = [...sums.values()].reduce((all, sum) => addCharge(all, sum, 0), emptySum())
    const rows = [...sums].map(([key, sum]) => ({ key, ...closed(sum) }))
    return { by, rows: rows.filter(({ total, costUsd }) => total > 0 || costUsd).sort(order), totals: closed(totals) }
  })
