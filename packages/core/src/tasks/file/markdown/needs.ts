import { Array } from "effect"
import { ASK_FOR_PLAN, MAX_LINKS, type Problem, quoted, TOO_MANY_LINKS } from "../Draft.ts"
import { type Part, walk } from "../plan.ts"
import type { Id, Reference } from "./words.ts"

/** What a part is called in its file, and what it says that it depends on. */
export interface Mention {
  readonly key: string | undefined
  readonly references: ReadonlyArray<Reference> | undefined
}

/** `t` for `t12`, and `phase ` for `phase 2`. */
const familyOf = (key: string): string => key.replace(/\d.*/, "")

/** Fills in each part's `needs`. A reference to something that the file has none of, such as "FR-3", is only words. */
export const linkNeeds = (root: Part, mentions: ReadonlyMap<Part, Mention>): ReadonlyArray<Problem> => {
  const parents = new Map(walk(root))
  const parts = [...parents.keys()]
  const named = parts.flatMap((part, at) => {
    const key = mentions.get(part)?.key
    return key === undefined ? [] : [{ part, at, key: `:${key}` }]
  })
  const byKey = Array.groupBy(named, ({ key }) => key)
  const families = new Set(named.map(({ key }) => familyOf(key)))
  const holds = (outer: Part, inner: Part | undefined): boolean =>
    inner !== undefined && (inner === outer || holds(outer, parents.get(inner)))

  const problems: Array<Problem> = []
  let links = 0
  for (const [from, part] of parts.entries()) {
    // Where numbers start again in each list, the nearest before is meant. "Task 3" may mean T003.
    const find = ({ key, word }: Id): (typeof named)[number] | undefined => {
      const all = byKey[`:${key}`] ?? (word === "task" ? byKey[`:t${key}`] : undefined)
      links += all?.length ?? 0
      return all?.findLast(({ at }) => at < from) ?? all?.[0]
    }
    for (const { first, last = first, written, isFirm } of mentions.get(part)?.references ?? []) {
      const start = find(first)
      const end = last === first ? start : (find(last) ?? find({ ...last, key: familyOf(first.key) + last.key }))
      if (start === undefined || end === undefined) {
        const message = `This depends on ${quoted(written)}, which the file doesn't have. Correct that. ${ASK_FOR_PLAN}`
        if (isFirm && !part.hold && families.has(familyOf(`:${first.key}`))) problems.push({ line: part.line, message })
        continue
      }
      const between = parts.slice(start.at, end.at + 1)
      links += between.length
      if (links > MAX_LINKS) return [{ line: part.line, message: TOO_MANY_LINKS }]
      // A text often names itself, its own phase or its own steps.
      for (const need of between) {
        if (
          (need.task || need === start.part || need === end.part) &&
          !holds(need, part) &&
          !holds(part, need) &&
          (isFirm || start.at < from)
        )
          part.needs.push(need)
      }
    }
  }
  return problems
}
