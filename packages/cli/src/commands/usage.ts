import { dollars, type TokenTotals, UsageReport } from "@muster/contracts"
import { layerEventLog, readUsage, type UsageOptions } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { layerSessionIndex } from "@muster/node/sessionIndex"
import { type Effect, Layer } from "effect"
import { csv } from "../output/csv.ts"
import { withProgress } from "../output/progress.ts"
import { commandOn, type OutputOptions, show } from "../output/run.ts"
import { colour, oneLine, shortPath, table } from "../output/text.ts"

const COUNTS = ["input", "output", "cacheWrite", "cacheRead", "total"] as const
const HEADINGS = ["INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ", "TOTAL", "COST"]

const figures = (totals: TokenTotals): ReadonlyArray<string> => {
  const { costUsd, unpriced = [] } = totals
  return [
    ...COUNTS.map((count) => String(totals[count]).replace(/\B(?=(\d{3})+$)/g, ",")),
    costUsd === undefined ? "no price" : dollars(costUsd) + (unpriced.length > 0 ? "+" : ""),
  ]
}

const inWords = ({ by, rows, totals }: UsageReport): string => {
  if (rows.length === 0) return "No usage found."
  const lines = [...rows, totals].map(figures)
  const widths = HEADINGS.map((it, at) =>
    lines.reduce((most, line) => Math.max(most, line[at]?.length ?? 0), it.length),
  )
  const rightAligned = (cells: ReadonlyArray<string>): ReadonlyArray<string> =>
    widths.map((width, at) => (cells[at] ?? "").padStart(width))
  const unpriced = oneLine(totals.unpriced?.join(", ") ?? "")
  return [
    table(
      [by.toUpperCase(), ...rightAligned(HEADINGS)],
      [
        ...rows.map((row) => [shortPath(row.key), ...rightAligned(figures(row))]),
        ["Total", ...rightAligned(figures(totals))].map(colour.bold),
      ],
    ),
    colour.dim("\nCost is at list prices, whatever your subscription."),
    ...(unpriced ? [`No price for ${unpriced}, so the true cost is higher. The setting prices.MODEL gives one.`] : []),
  ].join("\n")
}

const asCsv = ({ by, rows }: UsageReport): string =>
  csv([
    [by, ...COUNTS, "costUsd", "unpriced"],
    ...rows.map((row) => [row.key, ...COUNTS.map((count) => row[count]), row.costUsd, row.unpriced?.join(" ")]),
  ])

export interface UsageFlags extends OutputOptions, UsageOptions {
  readonly csv?: boolean
}

export const showUsage = (options: UsageFlags, report: UsageReport): Effect.Effect<void> =>
  show(options, UsageReport, report, options.csv ? asCsv : inWords)

const withIndex = layerSessionIndex.pipe(
  Layer.provideMerge(layerEventLog),
  Layer.provideMerge(Layer.merge(layerFileLock, layerBase())),
  commandOn,
)

export const usage = withIndex(function* (options: UsageFlags) {
  yield* showUsage(options, yield* withProgress("Counting", (onProgress) => readUsage({ ...options, onProgress })))
})
