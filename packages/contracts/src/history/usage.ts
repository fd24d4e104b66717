import { Schema } from "effect"

/** The four counts are disjoint for both agents, and `total` is their sum. */
export const TokenTotals = Schema.Struct({
  input: Schema.Number,
  output: Schema.Number,
  cacheWrite: Schema.Number,
  cacheRead: Schema.Number,
  total: Schema.Number,
  /** At list prices, whatever the subscription. Absent if none of the tokens has a price. */
  costUsd: Schema.optional(Schema.Number),
  /** The models that have no price. Of their tokens, `costUsd` has only what the agent itself recorded. */
  unpriced: Schema.optional(Schema.Array(Schema.String)),
})
export type TokenTotals = typeof TokenTotals.Type

/** `$12.30`, and below a dollar `$0.0123`. */
export const dollars = (usd: number): string => `$${usd.toFixed(usd < 1 ? 4 : 2).replace(/(\.\d\d)00$/, "$1")}`

/** What a row of a usage report stands for. */
export const UsageGrouping = Schema.Literal("day", "project", "model", "session", "worker")
export type UsageGrouping = typeof UsageGrouping.Type

/** `key` is a local day (`2026-03-01`), a project's path, a model, a session id or a worker's name. */
export const UsageRow = Schema.Struct({ key: Schema.String, ...TokenTotals.fields })
export type UsageRow = typeof UsageRow.Type

/** Token counts by row, and their totals. */
export const UsageReport = Schema.Struct({
  by: UsageGrouping,
  /** Days in order; anything else by size, largest first. */
  rows: Schema.Array(UsageRow),
  totals: TokenTotals,
})
export type UsageReport = typeof UsageReport.Type
