import type { TaskOptions } from "@muster/contracts"
import type { KeyPath } from "../../../system/yaml/Source.ts"
import { type Drafts, type Problem, quoted, refused } from "../Draft.ts"
import type { Hold, Part } from "../plan.ts"
import {
  criteriaOf,
  dependenciesOf,
  finish,
  holdOf,
  type Json,
  type LineOf,
  link,
  paragraphs,
  priorityOf,
  recordsIn,
  taskOf,
  textOf,
} from "./json.ts"

/** Task Master's `tasks.json`, which holds a list of tasks for each tag. */

/** A task with subtasks is done by those. Among them a dependency is a sibling's number, or `task.subtask`. */
export const readTaskMaster = (
  tags: ReadonlyArray<readonly [KeyPath, ReadonlyArray<Json>]>,
  lineOf: LineOf,
  defaults: TaskOptions,
): Drafts => {
  const unfinished = tags.filter(([, tasks]) => tasks.some((task) => holdOf(task) === undefined))
  const chosen = unfinished.length > 1 ? unfinished.find(([[tag]]) => tag === "master") : (unfinished[0] ?? tags[0])
  if (chosen === undefined) {
    const names = unfinished.slice(0, 10).map(([[tag]]) => quoted(String(tag)))
    const message = `The tags ${names.join(", ")} all have open tasks. Give one, as with \`jq '.[${names[0]}]'\`.`
    return refused(message, lineOf(unfinished[1]?.[0] ?? []))
  }
  const byId = new Map<string, Part>()
  const links: Array<() => ReadonlyArray<Problem>> = []
  const partOf = (item: Json, path: KeyPath, above: Hold | undefined, parentId?: string): Part => {
    const own = textOf(item.id)
    const id = parentId === undefined || own.includes(".") ? own : `${parentId}.${own}`
    const [subtasks, hold] = [parentId === undefined ? recordsIn(item.subtasks) : [], holdOf(item) ?? above]
    const body = paragraphs(item.description, item.details)
    const whole = taskOf(
      id,
      item.title,
      body,
      [item.testStrategy, ...criteriaOf(item.acceptanceCriteria)].filter(Boolean),
    )
    const group = {
      task: undefined,
      notes: [{ text: paragraphs(body, item.testStrategy) }],
      parts: subtasks.map((subtask, at) => partOf(subtask, [...path, "subtasks", at], hold, id)),
      isSeries: !subtasks.some((subtask) => dependenciesOf(subtask).length > 0),
    }
    const part: Part = {
      ...whole,
      ...(subtasks.length > 0 && group),
      hold,
      priority: priorityOf(item.priority, 2),
      findLine: () => lineOf(path),
    }
    if (path[0] !== chosen[0][0]) return part
    byId.set(id, part)
    const find = (other: string): Part | undefined => {
      const sibling = byId.get(`${parentId}.${other}`)
      return sibling && sibling !== part ? sibling : byId.get(other)
    }
    // A subtask that names its own task means no more than that it is part of it.
    const isElse = (other: unknown): boolean => parentId === undefined || find(textOf(other)) !== byId.get(parentId)
    links.push(() => link(part, { dependencies: dependenciesOf(item).filter(isElse) }, find))
    return part
  }
  const parts = tags.flatMap((tag) =>
    tag[1].map((task, at) => partOf(task, [...tag[0], at], tag === chosen ? undefined : "later")),
  )
  return finish(
    { title: "", parts, needs: [] },
    links.flatMap((fill) => fill()),
    defaults,
  )
}
