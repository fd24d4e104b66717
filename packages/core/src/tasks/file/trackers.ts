import type { TaskOptions } from "@muster/contracts"
import { Array, Either, Order, Predicate } from "effect"
import { parseJson } from "../../system/lines.ts"
import { type KeyPath, parseSource } from "../../system/yaml/Source.ts"
import { type Problem, quoted, type Reading, refused } from "./Draft.ts"
import { criteriaIn, priorityNamed } from "./markdown/words.ts"
import { draftsOf, type Hold, type Part } from "./plan.ts"

/** The JSON of other tools: Ralph's `prd.json`, Task Master's `tasks.json` and beads' `issues.jsonl`. */

type Json = Readonly<Record<string, unknown>>
type LineOf = (path: KeyPath) => number | undefined

const listOf = (value: unknown): ReadonlyArray<unknown> => Array.ensure(value ?? [])
const recordsIn = (value: unknown): ReadonlyArray<Json> =>
  Array.isArray(value) ? value.filter(Predicate.isRecord) : []

const textOf = (value: unknown): string => {
  if (Array.isArray(value)) return value.map((one) => `- ${textOf(one)}`).join("\n")
  return Predicate.isRecord(value) ? JSON.stringify(value) : String(value ?? "").trim()
}

/** A list, or a text with one on each line. */
const criteriaOf = (value: unknown): ReadonlyArray<string> =>
  (typeof value === "string" ? value.split("\n") : listOf(value).map(textOf))
    .map((line) => line.replace(/^\s*([-*]|\d+\.)\s+(\[.\]\s*)?/, "").trim())
    .filter(Boolean)

const paragraphs = (...texts: ReadonlyArray<unknown>): string => texts.map(textOf).filter(Boolean).join("\n\n")

/** What an item says under keys that its format doesn't fix. */
const extrasOf = (item: Json, known: RegExp): string =>
  Object.entries(item)
    .filter(([key, value]) => !known.test(key) && textOf(value) !== "")
    .map(([key, value]) => `${key}:${Array.isArray(value) ? "\n" : " "}${textOf(value)}`)
    .join("\n")

/** `usual` is the number that stands for the usual priority. A lower one is more urgent. */
const priorityOf = (value: unknown, usual: number): number | undefined => {
  const [digits] = /(?<=^p?)\d{1,3}$/i.exec(textOf(value)) ?? []
  return digits === undefined ? priorityNamed(textOf(value)) : usual - Number(digits)
}

/** An item that is `in_progress` stays to do: these tools leave it so when a loop is stopped, and others depend on it. */
const HOLDS: ReadonlyArray<readonly [RegExp, Hold]> = [
  [/^(done|completed?|closed|passed)$/, "done"],
  [/^(in.)?review$/, "under-way"],
  [/^(cancell?ed|tombstone|skipped|pinned|wont.?(fix|do))$/, "dropped"],
  [/^(deferred|draft|on.hold)$/, "later"],
]

/** What is blocked, though by nothing that the file names, waits for something else. */
const holdOf = (item: Json): Hold | undefined => {
  const status = textOf(item.status).toLowerCase()
  if (status === "blocked" && dependenciesOf(item).length === 0) return "later"
  return HOLDS.find(([pattern]) => pattern.test(status))?.[1]
}

const dependenciesOf = (item: Json): ReadonlyArray<unknown> =>
  listOf(item.dependsOn ?? item.depends_on ?? item.dependencies ?? item.blockedBy)

const taskOf = (
  id: unknown,
  title: unknown,
  body: string,
  criteria: unknown,
): Pick<Part, "title" | "task" | "needs"> => {
  const heading = [textOf(id), textOf(title)].filter(Boolean).join(": ")
  const listed = criteriaOf(criteria)
  const task = {
    prompt: paragraphs(heading, body),
    words: textOf(title),
    criteria: listed.length > 0 ? listed : criteriaIn(body),
  }
  return { title: heading.slice(0, 200), task, needs: [] }
}

/** Fills in a part's `needs`, and complains of an id that `find` doesn't know. */
const link = (part: Part, item: Json, find: (id: string) => Part | undefined): ReadonlyArray<Problem> =>
  dependenciesOf(item).flatMap((id) => {
    const need = find(textOf(id))
    if (need !== undefined) part.needs.push(need)
    const message = `${quoted(part.title)} depends on ${quoted(textOf(id))}, which the file doesn't have.`
    return need || part.hold ? [] : [{ message, line: part.findLine?.() }]
  })

const finish = (root: Part, problems: ReadonlyArray<Problem>, defaults: TaskOptions): Reading =>
  problems.length > 0 ? { drafts: [], problems } : draftsOf(root, defaults)

const STORY_KEYS =
  /^(id|title|name|description|passes|status|priority|acceptance_?criteria|steps|depends_?on|dependencies|blockedBy)$/i

/** A loop takes the stories one at a time, by priority, unless they say what they depend on. */
const readRalph = (
  top: Json,
  path: KeyPath,
  stories: ReadonlyArray<Json>,
  lineOf: LineOf,
  defaults: TaskOptions,
): Reading => {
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

/** A task with subtasks is done by those. Among them a dependency is a sibling's number, or `task.subtask`. */
const readTaskMaster = (
  tags: ReadonlyArray<readonly [KeyPath, ReadonlyArray<Json>]>,
  lineOf: LineOf,
  defaults: TaskOptions,
): Reading => {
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

/** Beads keeps its own bookkeeping among the issues. */
const NO_WORK = /^(message|gate|molecule|agent|role|rig|convoy|event|merge-request)$/
const MAX_DEPTH = 20

/** An epic with children is done by those. An issue that a dependency names may have been deleted, or be elsewhere. */
const readBeads = (lines: ReadonlyArray<readonly [Json, number | undefined]>, defaults: TaskOptions): Reading => {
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

const isBead = (value: unknown): value is Json =>
  Predicate.isRecord(value) &&
  "id" in value &&
  "title" in value &&
  ("issue_type" in value || ("status" in value && !("passes" in value)))

const readLines = (text: string, defaults: TaskOptions): Reading => {
  const lines = text.split("\n").flatMap((line, at) => (line.trim() === "" ? [] : [[parseJson(line), at + 1] as const]))
  const [, broken] = lines.find(([value]) => !Predicate.isRecord(value)) ?? []
  if (broken !== undefined) return refused("This line is not one whole issue in JSON.", broken)
  return readBeads(
    lines.flatMap(([value, line]) => (isBead(value) ? [[value, line] as const] : [])),
    defaults,
  )
}

/** The YAML parser knows lines, and is slow, so it runs only once one is asked for. */
const makeLineOf = (text: string): LineOf => {
  let source: ReturnType<typeof parseSource> | undefined
  return (path) => Either.getOrUndefined((source ??= parseSource(text, { room: 200_000 })))?.lineOf(path)
}

/** Undefined if the text is in none of these formats. */
export const readTracker = (text: string, defaults: TaskOptions): Reading | undefined => {
  if (!/^\s*[{[]/.test(text)) return undefined
  if (isBead(parseJson(text.trimStart().split("\n", 1)[0] ?? ""))) return readLines(text, defaults)
  const parsed = Either.try((): unknown => JSON.parse(text))
  if (Either.isLeft(parsed)) {
    const [, at] = /position (\d+)/.exec(String(parsed.left)) ?? []
    const line = at === undefined ? undefined : text.slice(0, Number(at)).split("\n").length
    return /"(passes|subtasks|testStrategy|issue_type)"\s*:/.test(text)
      ? refused(`This is not valid JSON (${String(parsed.left).slice(0, 200)}).`, line)
      : undefined
  }
  const [value, lineOf] = [parsed.right, makeLineOf(text)]
  const top = Predicate.isRecord(value) ? value : {}
  const lists: ReadonlyArray<readonly [KeyPath, ReadonlyArray<Json>]> = [
    [[], recordsIn(value)],
    ...Object.entries(top).map(([key, inner]) => [[key], recordsIn(inner)] as const),
    ...Object.entries(top).map(
      ([key, inner]) => [[key, "tasks"], recordsIn(Predicate.isRecord(inner) && inner.tasks)] as const,
    ),
  ]
  const [stories, more] = lists.filter(([[key], items]) =>
    items.some((item) => key === "userStories" || "passes" in item),
  )
  if (more) return refused("This is a second list of stories. Give one list at a time.", lineOf(more[0]))
  if (stories) return readRalph(top, ...stories, lineOf, defaults)
  const tags = lists.filter(
    ([path, items]) => path.at(-1) === "tasks" && items.some((item) => "id" in item && "title" in item),
  )
  if (tags.length > 0) return readTaskMaster(tags, lineOf, defaults)
  const beads = recordsIn(value).filter((item) => "issue_type" in item)
  return beads.length > 0
    ? readBeads(
        beads.map((issue) => [issue, undefined]),
        defaults,
      )
    : undefined
}
