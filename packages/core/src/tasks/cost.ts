import { Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { spentBy } from "../workers/budget.ts"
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

/** Stores what one of the task's workers has cost so far. A cost that can't be read keeps its last value. */
export const noteCost = Effect.fnUntraced(function* (task: TaskRecord, id: string) {
  const spent = yield* Effect.option(Effect.flatMap((yield* SessionRegistry).resolve(id), spentBy))
  if (spent._tag === "None" || spent.value.total === 0) return task
  const cost = { usd: spent.value.costUsd ?? null, unpriced: spent.value.unpriced ?? [] }
  if (JSON.stringify(task.costs?.[id]) === JSON.stringify(cost)) return task
  return (yield* change(task, ({ costs }) => Effect.succeed({ costs: { ...costs, [id]: cost } }))) ?? task
})
