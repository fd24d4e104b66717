import { findCycles, type Graph } from "../graph.ts"
import { didYouMean } from "../nearest.ts"
import { type Awaited, keyOf, makeFinder, nextId } from "./earlier.ts"
import { type Draft, MAX_LINKS, type Problem, quoted, type Span, TOO_MANY_LINKS } from "./file/Draft.ts"
import { isFinished, nameKey, type TaskRecord } from "./record.ts"

/** The names of new tasks, and what each comes after. */

type Named = Pick<TaskRecord, "id" | "name">
type Known = Pick<TaskRecord, "id" | "name" | "state">

export interface Ordered extends Draft, Pick<TaskRecord, "id" | "name" | "after" | "priority"> {}

/** A draft with its id: a new one or, with `name`, that of the task which was added for it before. */
export type Entry = Draft & { readonly id: string; readonly name?: string }

const NAME_WORDS = 4
const NAME_LENGTH = 32
/** A hint compares the name with every other one. */
const MAX_HINTS = 20
/** More tasks in a row than this are one entry of `after`. */
const LISTED = 10

const nameFrom = (prompt: string): string => {
  const words = nameKey(prompt.slice(0, 200)).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ["task"]
  return [...words.slice(0, NAME_WORDS).join("-")].slice(0, NAME_LENGTH).join("").replace(/-$/, "")
}

/** Each task, and each span, leads to what it comes after. Undefined past the limit. */
const graphOf = (tasks: ReadonlyArray<Omit<Ordered, "priority">>): Graph | undefined => {
  const [graph, membersOf] = [new Map<string, ReadonlyArray<string>>(), makeFinder(tasks)]
  let links = 0
  for (const { id, after } of tasks) {
    graph.set(id, after.map(keyOf))
    for (const span of after.filter((awaited) => awaited.last && !graph.has(keyOf(awaited)))) {
      graph.set(
        keyOf(span),
        membersOf(span).map((member) => member.id),
      )
      links += membersOf(span).length
      if (links > MAX_LINKS) return undefined
    }
  }
  return graph
}

/** For each, the length of the longest chain that comes after it. Starting those first shortens the whole run. */
const chainsOf = (graph: Graph, isTask: (key: string) => boolean): ReadonlyMap<string, number> => {
  const followers = new Map<string, number>()
  for (const key of [...graph.values()].flat()) followers.set(key, (followers.get(key) ?? 0) + 1)
  const chains = new Map<string, number>()
  const settled = [...graph.keys()].filter((key) => !followers.has(key))
  for (const later of settled) {
    for (const key of graph.get(later) ?? []) {
      chains.set(key, Math.max(chains.get(key) ?? 0, (chains.get(later) ?? 0) + (isTask(later) ? 1 : 0)))
      followers.set(key, (followers.get(key) ?? 0) - 1)
      if (followers.get(key) === 0) settled.push(key)
    }
  }
  return chains
}

/** Gives the entries of `after` for a span of `all`. Tasks that were added at different times don't make one entry. */
const makeSpans = (all: ReadonlyArray<Named>): ((span: Span) => ReadonlyArray<Awaited>) => {
  const references = all.map(({ id, name }) => ({ id, name }))
  const runEnds = all.map((_, at) => at)
  for (let at = all.length - 2; at >= 0; at--)
    if (nextId(all[at]?.id ?? "") === all[at + 1]?.id) runEnds[at] = runEnds[at + 1] ?? at
  return ([first, last]) => {
    const entries: Array<Awaited> = []
    for (let start = first, end; start <= last; start = end + 1) {
      end = Math.min(runEnds[start] ?? start, last)
      const head = references[start]
      if (head !== undefined && end - start >= LISTED) entries.push({ ...head, last: references[end] })
      else entries.push(...references.slice(start, end + 1))
    }
    return entries
  }
}

/**
 * Gives the new ones of `entries`, which count only with no problems. `known` are the open tasks and those that an
 * `after` names, oldest first.
 */
export const order = (
  entries: ReadonlyArray<Entry>,
  known: ReadonlyArray<Known>,
): { readonly tasks: ReadonlyArray<Ordered>; readonly problems: ReadonlyArray<Problem> } => {
  const drafts = entries.filter(({ name }) => name === undefined)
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
    const stem = nameFrom(draft.title ?? draft.request.prompt ?? "")
    let name = stem
    while (fresh.has(name) || open.has(name)) {
      suffixes.set(stem, (suffixes.get(stem) ?? 1) + 1)
      name = `${stem}-${suffixes.get(stem)}`
    }
    fresh.set(name, { ...draft, name })
    return { ...draft, name }
  })

  const names = new Map(named.map(({ id, name }) => [id, name]))
  const entriesOf = makeSpans(entries.map(({ id, name }) => ({ id, name: name ?? names.get(id) ?? id })))
  const earlier = new Map([...known.map((task) => [nameKey(task.name), task] as const), ...open])
  let links = 0
  const linked = named.map((task) => {
    const after = links > MAX_LINKS ? [] : (task.follows ?? []).flatMap(entriesOf)
    for (const name of links > MAX_LINKS ? [] : (task.request.after ?? [])) {
      const found = fresh.get(nameKey(name)) ?? earlier.get(nameKey(name))
      if (found !== undefined) after.push({ id: found.id, name: found.name })
      else {
        const hint = problems.length < MAX_HINTS ? didYouMean(name, [...fresh.keys(), ...earlier.keys()]) : ""
        problems.push({ line: task.lineOf?.("after"), message: `There is no task named ${quoted(name)}.${hint}` })
      }
    }
    links += after.length
    return { ...task, after: [...new Map(after.map((awaited) => [keyOf(awaited), awaited])).values()] }
  })

  const graph = links > MAX_LINKS ? undefined : graphOf(linked)
  if (graph === undefined) return { tasks: [], problems: [{ line: undefined, message: TOO_MANY_LINKS }] }
  for (const keys of findCycles(graph, linked[0]?.id ?? "")) {
    const members = keys.slice(0, -1).flatMap((key) => names.get(key) ?? [])
    const line = fresh.get(nameKey(members.at(-1) ?? ""))?.lineOf?.("after")
    const cycle = [...members, members[0]]
    const path = cycle.length > 8 ? [...cycle.slice(0, 4), "…", ...cycle.slice(-3)] : cycle
    problems.push({ line, message: `These tasks wait for each other in a cycle: ${path.join(" after ")}.` })
  }
  const chains = chainsOf(graph, (key) => names.has(key))
  return { tasks: linked.map((task) => ({ ...task, priority: chains.get(task.id) ?? 0 })), problems }
}
