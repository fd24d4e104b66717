import {
  advise,
  type AgentSessionScanError,
  dollars,
  type EventLogError,
  type FileError,
  InvalidInputError,
  type Notice,
  type TokenTotals,
  type UsageReport,
  type WorkerNotFoundError,
  type WorkerRecord,
} from "@muster/contracts"
import { Effect } from "effect"
import type { Agent } from "../agents/Agent.ts"
import type { HistoryBase } from "../history/scan/inventory.ts"
import type { UsageOptions } from "../history/SessionIndex.ts"
import { workerUsage } from "../history/spending/worker.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"

type UsageError = AgentSessionScanError | FileError
export type WorkerUsageError = UsageError | EventLogError | WorkerNotFoundError

/** One worker's tokens and cost, open or recently closed, subagents included. By default a row is a model. */
export const usageOfWorker = (
  ref: string,
  options?: UsageOptions,
): Effect.Effect<UsageReport, WorkerUsageError, HistoryBase | SessionRegistry> =>
  Effect.flatMap(SessionRegistry, ({ resolve }) => Effect.flatMap(resolve(ref), (it) => workerUsage(it, options)))

/** What a session cost before it became this worker's is not the worker's to answer for. */
export const spentBy = (record: WorkerRecord): Effect.Effect<TokenTotals, UsageError, HistoryBase> =>
  Effect.map(workerUsage(record, { since: Date.parse(record.created_at) }), ({ totals }) => totals)

export const checkAmount = (budget: number | undefined): Effect.Effect<void, InvalidInputError> =>
  budget === undefined || (budget > 0 && budget < Infinity)
    ? Effect.void
    : new InvalidInputError({ message: "A budget is a number of dollars above 0." })

export const checkBudget = (budget: number | undefined, agent: Agent): Effect.Effect<void, InvalidInputError> =>
  budget !== undefined && (agent.history?.meter === undefined || agent.protocol?.isTranscribed)
    ? new InvalidInputError({ message: `muster can't count ${agent.label}'s tokens, so it can't keep a budget.` })
    : checkAmount(budget)

/** Why nothing more may be spent, if that is so. What has no price is never taken for free. */
export const whySpent = (budget: number, spent: Pick<TokenTotals, "costUsd" | "unpriced">): string | undefined => {
  const { costUsd = 0, unpriced: [model] = [] } = spent
  if (costUsd >= budget) return `budget of ${dollars(budget)} is spent (${dollars(costUsd)} at list prices).`
  return model && `budget can't be kept, as ${model} has no price. The setting prices.${model} gives it one.`
}

/** Why a worker may have no further turn, if that is so. */
export const budgetRefusal = (record: WorkerRecord): Effect.Effect<Notice | undefined, never, HistoryBase> => {
  const { budget_usd: budget, name } = record
  if (budget === undefined) return Effect.succeed(undefined)
  const raise = advise("send", record, { args: ["MESSAGE"], options: { budget: "DOLLARS" }, to: "set another budget" })
  return Effect.match(spentBy(record), {
    onFailure: ({ message }) => ({ message: `${name}'s budget can't be checked. ${message}`, advice: [] }),
    onSuccess: (spent) => {
      const why = whySpent(budget, spent)
      return why === undefined ? why : { message: `${name}'s ${why} Its work is kept.`, advice: [raise] }
    },
  })
}
