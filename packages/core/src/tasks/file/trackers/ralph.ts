import type { TaskOptions } from "@muster/contracts"
import { Array, Order } from "effect"
import type { KeyPath } from "../../../system/yaml/Source.ts"
import type { Drafts } from "../Draft.ts"
import type { Part } from "../plan.ts"
import {
  criteriaOf,
  dependenciesOf,
  extrasOf,
  finish,
  holdOf,
  type Json,
  type LineOf,
  link,
  paragraphs,
  priorityOf,
  taskOf,
  textOf,
} from "./json.ts"

/** Ralph's `prd.json`. */

const STORY_KEYS =
  /^(id|title|name|description|passes|status|priority|acceptance_?criteria|steps|depends_?on|dependencies|blockedBy)$/i

/** A loop takes the stories one at a time, by priority, unless they say what they depend on. */
export const readRalph = (
  top: Json,
  path: KeyPath,
  stories: ReadonlyArray<Json>,
  lineOf: LineOf,
  defaults: TaskOptions,
): Drafts => {
  const entries = stories.map((story, at) => {
    const title = story.title ?? story.name
    const body = paragraphs(title && story.description, extrasOf(story, STORY_KEYS))
    const criteria = [story.acceptanceCriteria ?? story.acceptance_criteria, story.steps].flatMap(criteriaOf)
    const part: Part = {
      ...taskOf(story.id, title ?? story.description, body, criteria),
      findLine: () => lineOf([...path, at]),
      priority: priorityOf(story.priority, 1),
      hold: /^(true|yes|1)$/i.test(textOf(story.passes)) ? "done" : holdOf(story),
    }
    return { story, part }
  })
  const byId = new Map(entries.map(({ story, part }) => [textOf(story.id), part]))
  const problems = entries.flatMap(({ story, part }) => link(part, story, (id) => byId.get(id)))
  const urgency = Order.mapInput(Order.number, ({ priority = -1000 }: Part) => -priority)
  const about = Object.fromEntries(Object.entries(top).filter(([key]) => key !== path[0]))
  const notes = [
    { text: paragraphs(top.description, extrasOf(about, /^(project|name|description|branchName|metadata|\$schema)$/)) },
  ]
  const isSeries = !stories.some((story) => dependenciesOf(story).length > 0)
  const parts = Array.sort(
    entries.map(({ part }) => part),
    urgency,
  )
  return finish(
    { title: textOf(top.project ?? top.name).slice(0, 200), notes, parts, isSeries, needs: [] },
    problems,
    defaults,
  )
}
