import type { LeftOut, TaskOptions } from "@muster/contracts"
import {
  askFor,
  type Draft,
  type Drafts,
  type Identity,
  MAX_LINKS,
  refused,
  type Span,
  TOO_MANY_LINKS,
} from "./Draft.ts"

/** What the plans of all formats come to: a tree, whose leaves are tasks. */

export interface Part {
  /** Its line, where that costs nothing to know. */
  readonly line?: number
  /** For a message. */
  readonly findLine?: () => number | undefined
  /** A heading, or an item's first words. */
  readonly title: string
  /** Undefined for a group. */
  readonly task?: {
    readonly prompt: string
    /** What stays the same when the file is edited around it: no number, tag or box. */
    readonly words: string
    criteria?: ReadonlyArray<string>
  }
  /** For a group: what it says besides its parts, which each task in it is told. */
  readonly notes?: ReadonlyArray<Note>
  readonly parts?: ReadonlyArray<Part>
  /** Each of its parts comes after the one before, but those in a row that are `isParallel` go side by side. */
  readonly isSeries?: boolean
  readonly isParallel?: boolean
  readonly priority?: number
  /** Why it is not to do. A group's reason doesn't pass on to its parts. */
  readonly hold?: Hold
  /** What it says that it depends on. */
  readonly needs: Array<Part>
}

export interface Note {
  readonly text: string
  /** It is told even where others have no room. */
  readonly isRule?: boolean
}

/** What is `later` is still to come, so what depends on it can't start. What is `dropped` holds up nothing. */
export type Hold = "done" | "under-way" | "later" | "dropped" | "waits"

/** Of a task's notes, and of those of all a file's tasks together. */
const NOTES_LENGTH = 8000
const ALL_NOTES_LENGTH = 8_000_000
const MAX_NOTES = 100
/** A group with more loose ends than this is waited for as a whole. */
const MAX_ENDS = 4

/** Each part with the one that holds it, in the file's order. */
export const walk = (part: Part, parent?: Part): ReadonlyArray<readonly [Part, Part | undefined]> => [
  [part, parent],
  ...(part.parts ?? []).flatMap((inner) => walk(inner, part)),
]

/** The parts that depend, however indirectly, on one that is neither done nor to be added. */
const findWaiting = (root: Part): ReadonlySet<Part> => {
  const parents = new Map(walk(root))
  const dependents = new Map([...parents.keys()].map((part) => [part, new Array<Part>()]))
  for (const part of parents.keys()) for (const need of part.needs) dependents.get(need)?.push(part)
  const waiting = new Set<Part>()
  const missing = new Set(
    [...parents.keys()].filter(({ task, hold }) => task && (hold === "under-way" || hold === "later")),
  )
  for (const part of missing) {
    const parent = parents.get(part)
    const isAllLater = part.hold === "later" && parent?.hold === "later"
    if (parent && (part.hold !== "later" || isAllLater)) missing.add(parent)
    for (const [inner] of (dependents.get(part) ?? []).flatMap((one) => (waiting.has(one) ? [] : walk(one)))) {
      waiting.add(inner)
      if (inner.task && !inner.hold) missing.add(inner)
    }
  }
  return waiting
}

/** As many of the notes as there is room for, the rules and the nearest first, in the file's order. */
const fitNotes = (nearestFirst: ReadonlyArray<ReadonlyArray<Note>>, room: number): ReadonlyArray<string> => {
  const all = nearestFirst.flat()
  const kept = new Map<Note, string>()
  let left = room
  for (const note of [...all.filter(({ isRule }) => isRule), ...all.filter(({ isRule }) => !isRule)]) {
    // One long note leaves room for the others.
    const most = Math.min(left, all.length === 1 ? room : room / 2)
    const whole =
      note.text.length <= most ? note.text : note.text.slice(0, Math.max(0, note.text.lastIndexOf("\n", most)))
    if (whole !== "") kept.set(note, whole === note.text ? whole : `${whole}\n[…]`)
    left -= whole.length
  }
  return nearestFirst.toReversed().flatMap((notes) => notes.flatMap((note) => kept.get(note) ?? []))
}

/** What the tasks of the last of these groups are told about where they stand. */
const contextOf = (groups: ReadonlyArray<Part>, room: number): string => {
  const trail = groups.flatMap(({ title }) => title || []).join(" > ")
  const notes = fitNotes(groups.map(({ notes = [] }) => notes.slice(0, MAX_NOTES)).reverse(), room)
  if (trail === "" && notes.length === 0) return ""
  const opening = `That is one item of a plan${trail && `, under: ${trail}`}. Do only that item, as others do the rest.`
  return `\n\n---\n${[notes.length === 0 ? opening : `${opening} The plan also says:`, ...notes].join("\n\n")}`
}

const joined = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const result: Array<Span> = []
  for (const span of spans.toSorted(([a], [b]) => a - b)) {
    const last = result.at(-1)
    if (last !== undefined && span[0] <= last[1] + 1) result[result.length - 1] = [last[0], Math.max(last[1], span[1])]
    else result.push(span)
  }
  return result
}

/** What to wait for, so as to come after all of these. */
const endsOf = (spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const ends = joined(spans)
  const [first, last] = [ends[0], ends.at(-1)]
  return first && last && ends.length > MAX_ENDS ? [[first[0], last[1]]] : ends
}

/** The parts of a group, in stages that each come after the one before. */
const stagesOf = ({ parts = [], isSeries }: Part): ReadonlyArray<ReadonlyArray<Part>> => {
  const stages: Array<Array<Part>> = []
  for (const [at, part] of parts.entries()) {
    if (at > 0 && (!isSeries || (part.isParallel && parts[at - 1]?.isParallel))) stages.at(-1)?.push(part)
    else stages.push([part])
  }
  return stages
}

/** The plan's open tasks, each with its context and its order, and what is left out. */
export const draftsOf = (root: Part, defaults: TaskOptions): Drafts => {
  const waiting = findWaiting(root)
  const count = walk(root).filter(([{ task, hold }]) => task && !hold).length
  const room = Math.min(NOTES_LENGTH, ALL_NOTES_LENGTH / count)
  const drafts: Array<Draft & { readonly needs: ReadonlyArray<ReadonlyArray<Part>> }> = []
  const leftOut: Array<LeftOut & { readonly identity: Identity }> = []
  const [contexts, ends] = [new Map<Part | undefined, string>(), new Map<Part, ReadonlyArray<Span>>()]

  /** `groups` hold the part. `needs` are those of the groups of which it is among the first to start. */
  const visit = (
    part: Part,
    groups: ReadonlyArray<Part>,
    follows: ReadonlyArray<Span>,
    inherited: ReadonlyArray<ReadonlyArray<Part>>,
  ): ReadonlyArray<Span> => {
    const { task, title, line } = part
    const needs = part.needs.length > 0 ? [...inherited, part.needs] : inherited
    if (task === undefined) {
      const inner = [...groups, part]
      let last: ReadonlyArray<Span> = []
      for (const stage of stagesOf(part)) {
        const found = stage.flatMap((one) =>
          last.length > 0 ? visit(one, inner, last, []) : visit(one, inner, follows, needs),
        )
        if (found.length > 0) last = endsOf(found)
      }
      ends.set(part, last)
      return last
    }
    const identity = { item: task.words, place: groups.map((group) => group.title).join("\n") }
    const hold = part.hold ?? (waiting.has(part) ? "waits" : undefined)
    if (hold !== undefined) {
      const reason = hold === "later" || hold === "dropped" ? "ruled-out" : hold
      leftOut.push({ line: line ?? null, text: title, reason, identity })
      return []
    }
    const context = contexts.get(groups.at(-1)) ?? contextOf(groups, room)
    contexts.set(groups.at(-1), context)
    const { issue } = askFor(task.prompt)
    const priority = defaults.priority ?? [...groups, part].findLast((one) => one.priority !== undefined)?.priority
    const request = {
      ...defaults,
      ...(issue === undefined ? { prompt: task.prompt + context } : { issue }),
      ...(task.criteria?.length && { criteria: task.criteria }),
      ...(priority && { priority }),
    }
    drafts.push({
      request,
      title,
      identity,
      follows,
      needs,
      isPart: context !== "",
      lineOf: part.findLine ?? (() => line),
    })
    const own: ReadonlyArray<Span> = [[drafts.length - 1, drafts.length - 1]]
    ends.set(part, own)
    return own
  }
  visit(root, [], [], [])

  const spans = new Map<ReadonlyArray<Part>, ReadonlyArray<Span>>()
  const spansOf = (needs: ReadonlyArray<Part>): ReadonlyArray<Span> => {
    const found = spans.get(needs) ?? joined(needs.flatMap((need) => ends.get(need) ?? []))
    spans.set(needs, found)
    return found
  }
  let links = 0
  for (const { needs } of drafts) for (const some of needs) links += spansOf(some).length
  if (links > MAX_LINKS) return refused(TOO_MANY_LINKS)
  return {
    drafts: drafts.map(({ needs, follows = [], ...draft }) => ({
      ...draft,
      follows: joined([...follows, ...needs.flatMap(spansOf)]),
    })),
    problems: [],
    leftOut,
  }
}
