import { type TokenTotals, UsageReport } from "@muster/contracts"
import { layerEventLog, readUsage, type UsageOptions } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { layerSessionIndex } from "@muster/node/sessionIndex"
import { Effect, Layer } from "effect"
import { withProgress } from "../output/progress.ts"
import { type OutputOptions, runCommand, show } from "../output/run.ts"
import { colour, shortPath, table } from "../output/text.ts"

const HEADINGS = ["INPUT", "OUTPUT", "CACHE WRITE", "CACHE READ", "TOTAL", "RECORDED COST"]

const figures = ({ input, output, cacheWrite, cacheRead, total, costUsd }: TokenTotals): ReadonlyArray<string> => [
  ...[input, output, cacheWrite, cacheRead, total].map((count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",")),
  costUsd === undefined ? "" : `$${costUsd.toFixed(costUsd < 1 ? 4 : 2)}`,
]

const inWords = ({ by, rows, totals }: UsageReport): string => {
  if (rows.length === 0) return "No usage found."
  const headings = HEADINGS.slice(0, totals.costUsd === undefined ? -1 : undefined)
  // No figure is wider than its column's total.
  const widths = headings.map((heading, at) => Math.max(heading.length, figures(totals)[at]?.length ?? 0))
  const rightAligned = (cells: ReadonlyArray<string>): ReadonlyArray<string> =>
    widths.map((width, at) => (cells[at] ?? "").padStart(width))
  return table(
    [by.toUpperCase(), ...rightAligned(headings)],
    [
      ...rows.map((row) => [shortPath(row.key), ...rightAligned(figures(row))]),
      ["Total", ...rightAligned(figures(totals))].map(colour.bold),
    ],
  )
}

export const usage = (options: OutputOptions & UsageOptions): Promise<void> =>
  runCommand(
    options,
    withProgress("Counting", (onProgress) => readUsage({ ...options, onProgress })).pipe(
      Effect.flatMap((report) => show(options, UsageReport, report, inWords)),
      Effect.provide(Layer.provide(Layer.merge(layerSessionIndex, layerEventLog), [layerFileLock, layerBase()])),
    ),
  )
