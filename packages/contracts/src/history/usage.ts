import { Schema } from "effect"

/** The four counts are disjoint for both agents, and `total` is their sum. */
export const TokenTotals = Schema.Struct({
  input: Schema.Number,
  output: Schema.Number,
  cacheWrite: Schema.Number,
  cacheRead: Schema.Number,
  total: Schema.Number,
  /** Only what an agent itself recorded, so it may cover only some of the tokens. */
  costUsd: Schema.optional(Schema.Number),
})
export type TokenTotals = typeof TokenTotals.Type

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
