import type { TaskOptions } from "@muster/contracts"
import { Array } from "effect"
import { type Drafts, quoted, refused } from "../Draft.ts"
import { draftsOf, type Hold, type Part } from "../plan.ts"
import { holdOf, type Json, paragraphs, priorityOf, recordsIn, taskOf, textOf } from "./json.ts"

/** Beads' `issues.jsonl`. */

/** Beads keeps its own bookkeeping among the issues. */
const NO_WORK = /^(message|gate|molecule|agent|role|rig|convoy|event|merge-request)$/
const MAX_DEPTH = 20

/** An epic with children is done by those. An issue that a dependency names may have been deleted, or be elsewhere. */
export const readBeads = (lines: ReadonlyArray<readonly [Json, number | undefined]>, defaults: TaskOptions): Drafts => {
  // After a merge, an issue may be there twice. The later line counts.
  const issues = new Map(lines.map(([issue, line]) => [textOf(issue.id), { issue, line }]))
  const linked = (issue: Json, type: RegExp): ReadonlyArray<string> =>
    recordsIn(issue.dependencies)
      .filter((dependency) => type.test(textOf(dependency.type ?? dependency.dependency_type ?? "blocks")))
      .map((dependency) => textOf(dependency.depends_on_id ?? dependency.id))
      .filter((id) => issues.has(id))
  const parents = new Map([...issues].map(([id, { issue }]) => [id, linked(issue, /^parent.child$/)[0]]))
  const lineage = (id: string | undefined, depth = 0): ReadonlyArray<string> =>
    id === undefined || depth > MAX_DEPTH ? [] : [id, ...lineage(parents.get(id), depth + 1)]
  const looped = [...issues].find(([id]) => lineage(id).length > MAX_DEPTH)
  if (looped)
    return refused(
      `The parents of ${quoted(looped[0])} go round in a circle, or over ${MAX_DEPTH} deep.`,
      looped[1].line,
    )

  const children = Array.groupBy(issues, ([id]) => `:${parents.get(id) ?? ""}`)
  const byId = new Map<string, Part>()
  const partsUnder = (parent: string, above: Hold | undefined): ReadonlyArray<Part> =>
    (children[`:${parent}`] ?? []).map(([id, { issue, line }]) => {
      const isNoWork = NO_WORK.test(textOf(issue.issue_type)) || issue.ephemeral === true || issue.is_template === true
      const hold = holdOf(issue) ?? (isNoWork ? "dropped" : above)
      const body = paragraphs(issue.description, issue.design, issue.notes)
      const { task, ...rest } = taskOf(id, issue.title, body, issue.acceptance_criteria)
      const parts = partsUnder(id, hold === "later" ? hold : undefined)
      const own =
        parts.length > 0
          ? { parts, notes: [{ text: paragraphs(body, issue.acceptance_criteria) }] }
          : { task: task && { ...task, words: id } }
      const part: Part = { ...rest, ...own, line, hold, priority: priorityOf(issue.priority, 2) }
      byId.set(id, part)
      return part
    })
  const root: Part = { title: "", parts: partsUnder("", undefined), needs: [] }
  for (const [id, { issue }] of issues) {
    const blockers = linked(issue, /^(blocks|waits-for)$/).filter(
      (other) => !lineage(other).includes(id) && !lineage(id).includes(other),
    )
    for (const need of blockers.flatMap((other) => byId.get(other) ?? [])) byId.get(id)?.needs.push(need)
  }
  return draftsOf(root, defaults)
}
