import { Effect } from "effect"
import { reachable } from "../graph.ts"
import type { TaskRecord } from "./record.ts"
import { TaskStore } from "./TaskStore.ts"

/**
 * What a task comes after. Tasks that are added together have consecutive ids, so one entry of `after` can stand for a
 * whole phase of a plan, and a phase that follows another takes one entry a task.
 */

export type Awaited = TaskRecord["after"][number]

const PLACE_DIGITS = 4

/** The id of the task at this place among those that are added together. */
export const idAt = (batch: string, place: number): string => batch + `${place}`.padStart(PLACE_DIGITS, "0")

export const nextId = (id: string): string => idAt(id.slice(0, -PLACE_DIGITS), Number(id.slice(-PLACE_DIGITS)) + 1)

export const covers = ({ id: first, last }: Awaited, id: string): boolean => first <= id && id <= (last?.id ?? first)

/** The same for all entries that stand for the same tasks. */
export const keyOf = ({ id, last }: Awaited): string => (last === undefined ? id : `${id}/${last.id}`)

export const labelOf = ({ name, last }: Awaited): string => (last === undefined ? name : `${name} … ${last.name}`)

/** Every task that one of these comes after directly, each once, oldest first. */
export const earlierOf = Effect.fnUntraced(function* (...tasks: ReadonlyArray<Pick<TaskRecord, "after">>) {
  const within = [...new Map(tasks.flatMap(({ after }) => after).map((one) => [keyOf(one), one])).values()]
  return within.length === 0 ? [] : yield* (yield* TaskStore).list({ within })
})

/** Finds among `tasks` those that an entry stands for. It looks once for all entries that are alike. */
export const makeFinder = <Task extends { readonly id: string }>(
  tasks: ReadonlyArray<Task>,
): ((awaited: Awaited) => ReadonlyArray<Task>) => {
  const byId = new Map(tasks.map((task) => [task.id, task]))
  const found = new Map<string, ReadonlyArray<Task>>()
  const search = (awaited: Awaited): ReadonlyArray<Task> => {
    const ids = [awaited.id]
    for (let id = nextId(awaited.id); awaited.last && covers(awaited, id); id = nextId(id)) ids.push(id)
    return ids.flatMap((id) => byId.get(id) ?? [])
  }
  return (awaited) => {
    const members = found.get(keyOf(awaited)) ?? search(awaited)
    found.set(keyOf(awaited), members)
    return members
  }
}

/** Those of `all` that come after the task, however indirectly, in the order that they have there. */
export const followersOf = (task: TaskRecord, all: ReadonlyArray<TaskRecord>): ReadonlyArray<TaskRecord> => {
  const [graph, membersOf] = [new Map<string, Array<string>>(), makeFinder(all)]
  const link = (from: string, to: string): unknown => graph.get(from)?.push(to) ?? graph.set(from, [to])
  for (const { id, after } of all) {
    for (const awaited of after) {
      const key = keyOf(awaited)
      if (awaited.last && !graph.has(key)) for (const member of membersOf(awaited)) link(member.id, key)
      link(key, id)
    }
  }
  const found = reachable(graph, task.id)
  return all.filter(({ id }) => id !== task.id && found.has(id))
}
