import type { TaskOptions } from "@muster/contracts"
import { Either, Predicate } from "effect"
import { parseJson } from "../../../system/lines.ts"
import { type KeyPath, parseSource } from "../../../system/yaml/Source.ts"
import { type Drafts, refused } from "../Draft.ts"
import { readBeads } from "./beads.ts"
import { type Json, type LineOf, recordsIn } from "./json.ts"
import { readRalph } from "./ralph.ts"
import { readTaskMaster } from "./taskMaster.ts"

/** Knows other tools' files by what they hold, whatever they are called. */

const isBead = (value: unknown): value is Json =>
  Predicate.isRecord(value) &&
  "id" in value &&
  "title" in value &&
  ("issue_type" in value || ("status" in value && !("passes" in value)))

const readLines = (text: string, defaults: TaskOptions): Drafts => {
  const lines = text.split("\n").flatMap((line, at) => (line.trim() === "" ? [] : [[parseJson(line), at + 1] as const]))
  const isOtherKind = (value: unknown): boolean => Predicate.hasProperty(value, "_type") && value._type !== "issue"
  const [, broken] = lines.find(([value]) => !isBead(value) && !isOtherKind(value)) ?? []
  if (broken !== undefined) return refused("This line is not one whole issue in JSON, with an id and a title.", broken)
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
export const readTracker = (text: string, defaults: TaskOptions): Drafts | undefined => {
  if (!/^\s*([{[]|\/\/)/.test(text)) return undefined
  const isIssue = (line: string): boolean => line.startsWith("{") && isBead(parseJson(line))
  if (text.trimStart().split("\n", 5).some(isIssue)) return readLines(text, defaults)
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
