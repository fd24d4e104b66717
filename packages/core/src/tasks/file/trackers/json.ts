import type { TaskOptions } from "@muster/contracts"
import { Array, Either, Predicate } from "effect"
import type { KeyPath } from "../../../system/yaml/Source.ts"
import { type Drafts, type Problem, quoted } from "../Draft.ts"
import { criteriaIn, priorityNamed } from "../markdown/words.ts"
import { draftsOf, type Hold, type Part } from "../plan.ts"

/** What other tools' files have in common. They are read leniently, as models write them. */

export type Json = Readonly<Record<string, unknown>>
export type LineOf = (path: KeyPath) => number | undefined

const listOf = (value: unknown): ReadonlyArray<unknown> => Array.ensure(value ?? [])
export const recordsIn = (value: unknown): ReadonlyArray<Json> =>
  Array.isArray(value) ? value.filter(Predicate.isRecord) : []

const lineFrom = (value: unknown): string =>
  Predicate.isObject(value)
    ? Either.getOrElse(
        Either.try(() => JSON.stringify(value)),
        () => "",
      )
    : String(value ?? "").trim()

export const textOf = (value: unknown): string =>
  Array.isArray(value) ? value.map((one) => `- ${lineFrom(one)}`).join("\n") : lineFrom(value)

/** A list, or a text with one on each line. */
export const criteriaOf = (value: unknown): ReadonlyArray<string> =>
  (typeof value === "string" ? value.split("\n") : listOf(value).map(textOf))
    .map((line) => line.replace(/^\s*([-*]|\d+\.)\s+(\[.\]\s*)?/, "").trim())
    .filter(Boolean)

export const paragraphs = (...texts: ReadonlyArray<unknown>): string => texts.map(textOf).filter(Boolean).join("\n\n")

/** What an item says under keys that its format doesn't fix. */
export const extrasOf = (item: Json, known: RegExp): string =>
  Object.entries(item)
    .filter(([key, value]) => !known.test(key) && textOf(value) !== "")
    .map(([key, value]) => `${key}:${Array.isArray(value) ? "\n" : " "}${textOf(value)}`)
    .join("\n")

/** `usual` is the number that stands for the usual priority. A lower one is more urgent. */
export const priorityOf = (value: unknown, usual: number): number | undefined => {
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
export const holdOf = (item: Json): Hold | undefined => {
  const status = textOf(item.status).toLowerCase()
  if (status === "blocked" && dependenciesOf(item).length === 0) return "later"
  return HOLDS.find(([pattern]) => pattern.test(status))?.[1]
}

export const dependenciesOf = (item: Json): ReadonlyArray<unknown> =>
  listOf(item.dependsOn ?? item.depends_on ?? item.dependencies ?? item.blockedBy)

export const taskOf = (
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
export const link = (part: Part, item: Json, find: (id: string) => Part | undefined): ReadonlyArray<Problem> =>
  dependenciesOf(item).flatMap((id) => {
    const need = find(textOf(id))
    if (need !== undefined) part.needs.push(need)
    const message = `${quoted(part.title)} depends on ${quoted(textOf(id))}, which the file doesn't have.`
    return need || part.hold ? [] : [{ message, line: part.findLine?.() }]
  })

export const finish = (root: Part, problems: ReadonlyArray<Problem>, defaults: TaskOptions): Drafts =>
  problems.length > 0 ? { drafts: [], problems } : draftsOf(root, defaults)
