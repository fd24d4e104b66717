import {
  advise,
  type AgentSessionScanError,
  dollars,
  type EventLogError,
  type FileError,
  InvalidInputError,
  type Notice,
  type UsageReport,
  type WorkerNotFoundError,
  type WorkerRecord,
} from "@muster/contracts"
import { Effect } from "effect"
import type { Agent } from "../agents/Agent.ts"
import type { TranscriptFile } from "../agents/AgentHistory.ts"
import { followerOf, historyOf } from "../agents/histories.ts"
import type { HistoryBase } from "../history/scan/inventory.ts"
import type { UsageOptions } from "../history/SessionIndex.ts"
import { type Spent, spentSoFar } from "../history/spending/spent.ts"
import { workerUsage } from "../history/spending/worker.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { ProcessTracker } from "../system/ProcessTracker.ts"
import { agentOf, homeOf } from "./store/records.ts"

type UsageError = AgentSessionScanError | FileError
export type WorkerUsageError = UsageError | EventLogError | WorkerNotFoundError

/** One worker's tokens and cost, open or recently closed, subagents included. By default a row is a model. */
export const usageOfWorker = (
  ref: string,
  options?: UsageOptions,
): Effect.Effect<UsageReport, WorkerUsageError, HistoryBase | SessionRegistry> =>
  Effect.flatMap(SessionRegistry, ({ resolve }) => Effect.flatMap(resolve(ref), (it) => workerUsage(it, options)))

/** The transcripts that its running turn writes to. A subagent that can't be looked for now is found at the turn's end. */
const liveTranscripts = (
  record: WorkerRecord,
): Effect.Effect<ReadonlyArray<TranscriptFile>, never, HistoryBase | ProcessTracker> =>
  Effect.gen(function* () {
    const { transcript_path: path, process, open_turn } = record
    if (path === null || process === null || open_turn === null) return []
    const [agent, home] = [yield* agentOf(record), yield* homeOf(record)]
    const subagents = yield* followerOf(agent).subagentTranscripts(path, process)
    return [path, ...subagents].map((each) => historyOf(agent).fileAt(each, home))
  }).pipe(Effect.orElseSucceed(() => []))

/**
 * What a worker has spent, up to its last response: what a session cost before it became this worker's is left out.
 * Asking again with the registry's same record reads only what is new.
 */
export const spentBy = (record: WorkerRecord): Effect.Effect<Spent, UsageError, HistoryBase | ProcessTracker> =>
  Effect.flatMap(liveTranscripts(record), (live) => spentSoFar(record, live))

/** Whether an agent's use can be counted. For `maybe`, its first turn shows, in `isUncounted`. */
export const isCountable = ({ history }: Agent): "yes" | "maybe" | "no" =>
  history?.meter === undefined ? "no" : history.meter.isDoubtful ? "maybe" : "yes"

export const checkAmount = (budget: number | undefined): Effect.Effect<void, InvalidInputError> =>
  budget === undefined || (budget > 0 && budget < Infinity)
    ? Effect.void
    : new InvalidInputError({ message: "A budget is a number of dollars above 0." })

export const checkBudget = (budget: number | undefined, agent: Agent): Effect.Effect<void, InvalidInputError> =>
  budget !== undefined && isCountable(agent) === "no"
    ? new InvalidInputError({ message: `muster can't count ${agent.label}'s tokens, so it can't keep a budget.` })
    : checkAmount(budget)

/** Why nothing more may be spent, if that is so. */
const whySpent = (budget: number, { costUsd, unpriced, isUncounted }: Spent): string | undefined => {
  if (isUncounted) return "budget can't be kept, as its agent doesn't report what it uses."
  const how = unpriced.length === 0 ? "at list prices" : `by an estimate for ${unpriced.join(", ")}`
  return costUsd < budget ? undefined : `budget of ${dollars(budget)} is spent (${dollars(costUsd)} ${how}).`
}

/** Why a worker may have no further turn, if that is so. */
export const budgetRefusal = (record: WorkerRecord): Effect.Effect<Notice | undefined, never, HistoryBase> => {
  const { budget_usd: budget, name } = record
  if (budget === undefined) return Effect.succeed(undefined)
  const raise = advise("send", record, { args: ["MESSAGE"], options: { budget: "DOLLARS" }, to: "set another budget" })
  return Effect.match(spentSoFar(record, []), {
    onFailure: ({ message }) => ({ message: `${name}'s budget can't be checked. ${message}`, advice: [] }),
    onSuccess: (spent) => {
      const why = whySpent(budget, spent)
      return why === undefined ? why : { message: `${name}'s ${why} Its work is kept.`, advice: [raise] }
    },
  })
}
