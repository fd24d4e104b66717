import { Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isCountable, spentBy } from "../workers/budget.ts"
import { agentOf } from "../workers/store/records.ts"
import { change } from "./change.ts"
import type { TaskRecord } from "./record.ts"

/** What tasks cost. It is stored with them, as transcripts are deleted, and other machines can't read them. */

interface Cost {
  readonly costUsd: number | undefined
  readonly unpriced: ReadonlyArray<string>
}

export const costOfTask = ({ costs = {} }: TaskRecord): Cost => {
  const amounts = Object.values(costs).flatMap(({ usd }) => usd ?? [])
  return {
    costUsd: amounts.length === 0 ? undefined : Number(amounts.reduce((sum, usd) => sum + usd).toFixed(6)),
    unpriced: [...new Set(Object.values(costs).flatMap(({ unpriced }) => unpriced))],
  }
}

/** What counts against the budget of its present worker: that one's cost, and its reviewers'. */
export const spentOf = (task: TaskRecord): number => (costOfTask(task).costUsd ?? 0) - (task.work?.costBefore ?? 0)

/** One of its agents doesn't report what it uses, so no budget can be kept. */
export const isUncounted = ({ costs = {} }: TaskRecord): boolean =>
  Object.values(costs).some((cost) => cost.isUncounted)

const costOfWorker = Effect.fnUntraced(function* (id: string) {
  const record = yield* (yield* SessionRegistry).resolve(id)
  const spent = isCountable(yield* agentOf(record)) === "no" ? undefined : yield* spentBy(record)
  if (spent === undefined || spent.isUncounted) return { usd: null, unpriced: [], isUncounted: true }
  return spent.total === 0 && spent.costUsd === 0 ? undefined : { usd: spent.costUsd, unpriced: spent.unpriced }
})

/** Stores what one of the task's workers has cost so far. A cost that can't be read keeps its last value. */
export const noteCost = Effect.fnUntraced(function* (task: TaskRecord, id: string) {
  const cost = yield* Effect.orElseSucceed(costOfWorker(id), () => undefined)
  if (cost === undefined || JSON.stringify(task.costs?.[id]) === JSON.stringify(cost)) return task
  return (yield* change(task, ({ costs }) => Effect.succeed({ costs: { ...costs, [id]: cost } }))) ?? task
})
