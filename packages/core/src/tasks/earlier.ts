import { Effect } from "effect"
import type { TaskRecord } from "./record.ts"
import { TaskStore } from "./TaskStore.ts"

/**
 * What a task comes after. Tasks that are added together have consecutive ids, so one entry of `after` can stand for a
 * whole phase of a plan, and a phase that follows another takes one entry a task.
 */

export type Awaited = TaskRecord["after"][number]

export const covers = ({ id: first, last }: Awaited, id: string): boolean => first <= id && id <= (last?.id ?? first)

/** The same for all entries that stand for the same tasks. */
export const keyOf = ({ id, last }: Awaited): string => (last === undefined ? id : `${id}/${last.id}`)

export const labelOf = ({ name, last }: Awaited): string => (last === undefined ? name : `${name} … ${last.name}`)

/** Every task that one of these comes after directly, each once, oldest first. */
export const earlierOf = Effect.fnUntraced(function* (...tasks: ReadonlyArray<TaskRecord>) {
  const within = [...new Map(tasks.flatMap(({ after }) => after).map((one) => [keyOf(one), one])).values()]
  return within.length === 0 ? [] : yield* (yield* TaskStore).list({ within })
})
