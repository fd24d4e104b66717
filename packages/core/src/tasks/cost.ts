import type { TaskStoreError } from "@muster/contracts"
import { Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { spentBy, whySpent } from "../workers/budget.ts"
import { change } from "./change.ts"
import { ThisMachine } from "./machine.ts"
import type { TaskRecord } from "./record.ts"
import { TaskStore } from "./TaskStore.ts"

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

/** Stores what the task's worker has cost so far. A cost that can't be read keeps its last value. */
export const noteCost = Effect.fnUntraced(function* (task: TaskRecord) {
  const id = task.work?.worker?.id
  if (id === undefined || task.holder !== (yield* ThisMachine).id) return task
  const spent = yield* Effect.option(Effect.flatMap((yield* SessionRegistry).resolve(id), spentBy))
  if (spent._tag === "None" || spent.value.total === 0) return task
  const cost = { usd: spent.value.costUsd ?? null, unpriced: spent.value.unpriced ?? [] }
  const noted = yield* change(task, ({ costs }) => Effect.succeed({ costs: { ...costs, [id]: cost } }))
  // If anything else has changed meanwhile, the caller's record stays an old one, which no write is taken from.
  return noted?.version === task.version + 1 ? noted : task
})

/** Given the tasks that a run holds at each pass, tells why its budget allows no more, once that is so. */
export const makeRunBudget = (
  budget: number | undefined,
): ((held: ReadonlyArray<TaskRecord>) => Effect.Effect<string | undefined, TaskStoreError, TaskStore>) => {
  const before = new Map<string, number>()
  const latest = new Map<string, Cost>()
  let ids: ReadonlyArray<string> = []
  return Effect.fnUntraced(function* (held) {
    if (budget === undefined) return undefined
    const left = ids.filter((id) => !held.some((task) => task.id === id))
    ids = held.map(({ id }) => id)
    for (const task of [...held, ...(left.length > 0 ? yield* (yield* TaskStore).list({ ids: left }) : [])]) {
      const cost = costOfTask(task)
      if (!before.has(task.id)) before.set(task.id, cost.costUsd ?? 0)
      else latest.set(task.id, cost)
    }
    const costUsd = [...latest].reduce((sum, [id, { costUsd = 0 }]) => sum + costUsd - (before.get(id) ?? 0), 0)
    const why = whySpent(budget, { costUsd, unpriced: [...latest.values()].flatMap(({ unpriced }) => unpriced) })
    return why && `The run's ${why}`
  })
}
