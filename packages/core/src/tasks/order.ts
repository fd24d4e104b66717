import { findCycles } from "../graph.ts"
import { didYouMean } from "../nearest.ts"
import { type Draft, type Problem, quoted } from "./file/Draft.ts"
import { isFinished, nameKey, type TaskRecord } from "./record.ts"

/** The names of new tasks, and what each comes after. */

export interface Ordered extends Draft, Pick<TaskRecord, "id" | "name" | "after" | "priority"> {}

type Known = Pick<TaskRecord, "id" | "name" | "state">

const NAME_WORDS = 4
const NAME_LENGTH = 32
/** A hint compares the name with every other one. */
const MAX_HINTS = 20

const nameFrom = (prompt: string): string => {
  const words = nameKey(prompt.slice(0, 200)).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["task"]
  return [...words.slice(0, NAME_WORDS).join("-")].slice(0, NAME_LENGTH).join("").replace(/-$/, "")
}

/** For each, the length of the longest chain that comes after it. Starting those first shortens the whole run. */
const prioritiesOf = (tasks: ReadonlyArray<Omit<Ordered, "priority">>): ReadonlyMap<string, number> => {
  const byId = new Map(tasks.map((task) => [task.id, task]))
  const followers = new Map<string, number>()
  for (const { id } of tasks.flatMap(({ after }) => after)) followers.set(id, (followers.get(id) ?? 0) + 1)
  const priorities = new Map<string, number>()
  const settled = tasks.filter(({ id }) => !followers.has(id))
  for (const task of settled) {
    for (const { id } of task.after) {
      priorities.set(id, Math.max(priorities.get(id) ?? 0, (priorities.get(task.id) ?? 0) + 1))
      followers.set(id, (followers.get(id) ?? 0) - 1)
      const earlier = byId.get(id)
      if (earlier !== undefined && followers.get(id) === 0) settled.push(earlier)
    }
  }
  return priorities
}

/** `known` are the open tasks and those that an `after` names, oldest first. The tasks count only with no problems. */
export const order = (
  drafts: ReadonlyArray<Draft & { readonly id: string }>,
  known: ReadonlyArray<Known>,
): { readonly tasks: ReadonlyArray<Ordered>; readonly problems: ReadonlyArray<Problem> } => {
  const problems: Array<Problem> = []
  const open = new Map(known.filter((task) => !isFinished(task)).map((task) => [nameKey(task.name), task]))
  const fresh = new Map<string, Draft & Pick<TaskRecord, "id" | "name">>()
  for (const draft of drafts) {
    const { name } = draft.request
    if (name === undefined) continue
    const [line, twin, holder] = [draft.lineOf?.("name"), fresh.get(nameKey(name)), open.get(nameKey(name))]
    if (twin !== undefined) {
      const where = twin.lineOf ? ` It is on line ${twin.lineOf("name")} too.` : ""
      problems.push({ line, message: `The name ${quoted(name)} is given twice.${where}` })
    } else fresh.set(nameKey(name), { ...draft, name })
    if (holder !== undefined) {
      const message = `A task named ${quoted(holder.name)} is ${holder.state} already. Choose another name, or cancel it.`
      problems.push({ line, message })
    }
  }

  const suffixes = new Map<string, number>()
  const named = drafts.map((draft) => {
    if (draft.request.name !== undefined) return { ...draft, name: draft.request.name }
    const stem = nameFrom(draft.request.prompt)
    let name = stem
    while (fresh.has(name) || open.has(name)) {
      suffixes.set(stem, (suffixes.get(stem) ?? 1) + 1)
      name = `${stem}-${suffixes.get(stem)}`
    }
    fresh.set(name, { ...draft, name })
    return { ...draft, name }
  })

  const earlier = new Map([...known.map((task) => [nameKey(task.name), task] as const), ...open])
  const linked = named.map((task) => {
    const after = new Map<string, string>()
    for (const name of task.request.after ?? []) {
      const found = fresh.get(nameKey(name)) ?? earlier.get(nameKey(name))
      if (found !== undefined) after.set(found.id, found.name)
      else {
        const hint = problems.length < MAX_HINTS ? didYouMean(name, [...fresh.keys(), ...earlier.keys()]) : ""
        problems.push({ line: task.lineOf?.("after"), message: `There is no task named ${quoted(name)}.${hint}` })
      }
    }
    return { ...task, after: [...after].map(([id, name]) => ({ id, name })) }
  })

  const graph = new Map(linked.map(({ name, after }) => [name, after.map((other) => other.name)]))
  for (const cycle of findCycles(graph, linked[0]?.name ?? "")) {
    const line = fresh.get(nameKey(cycle.at(-2) ?? ""))?.lineOf?.("after")
    const path = cycle.length > 8 ? [...cycle.slice(0, 4), "…", ...cycle.slice(-3)] : cycle
    problems.push({ line, message: `These tasks wait for each other in a cycle: ${path.join(" after ")}.` })
  }
  const priorities = prioritiesOf(linked)
  return { tasks: linked.map((task) => ({ ...task, priority: priorities.get(task.id) ?? 0 })), problems }
}
