import type { LeftOut } from "@muster/contracts"
import { Predicate } from "effect"
import { MAX_OPEN_TASKS, MAX_TASK_FILE_BYTES, type TaskFile } from "../Tasks.ts"
import { ASK_FOR_PLAN, type Drafts, refused } from "./Draft.ts"
import { readMarkdown } from "./markdown/read.ts"
import { readTracker } from "./trackers/read.ts"
import { readYaml } from "./yaml.ts"

/** The lines of YAML that a list in Markdown doesn't have: an option, or a key at the top in lower case. */
const YAML_LINES = [
  /^[ \t]*(?:tasks|defaults):/m,
  /^[ \t]*defaults:[ \t]*(?:$|\{)/im,
  /^(?:\{[ \t]*(?:$|["\w])|\[[ \t]*(?:$|[{"]))/m,
  /^[ \t]*(?:- +\{?)?(?:prompt|auto[-_]?merge):[ \t]/im,
  /^[ \t]*- +\{?(?:name|agent|issue):[ \t]/m,
]

const isYaml = (text: string, name: string): boolean => {
  if (/\.(ya?ml|jsonl?)$/i.test(name)) return true
  if (/\.(md|markdown)$/i.test(name) || /^[ \t]*[-*+] \[[ xX]\] /m.test(text)) return false
  const outsideCode = text
    .split(/^[ \t]*```.*$/m)
    .filter((_, at) => at % 2 === 0)
    .join("")
  return YAML_LINES.some((pattern) => pattern.test(outsideCode.trim() === "" ? text : outsideCode))
}

const NOTHING_TO_DO: Partial<Record<LeftOut["reason"], string>> = {
  done: "done",
  "under-way": "under way",
  "ruled-out": "ruled out",
  waits: "waiting for one that is left out",
  note: "notes, criteria or without a tick box",
}

const whyEmpty = ({ leftOut = [] }: Drafts): string => {
  const reasons = [...new Set(leftOut.map(({ reason }) => NOTHING_TO_DO[reason]))]
  return reasons.length > 0
    ? `: its items are ${reasons.join(", or ")}.`
    : `. Write a Markdown list, or YAML with a list under "tasks:". ${ASK_FOR_PLAN}`
}

/** The tasks that a file asks for, or what is wrong with it. */
export const readTaskFile = ({ text: raw, name = "", defaults = {}, allowedKeys }: TaskFile): Drafts => {
  const subject = name || "The file"
  if (new TextEncoder().encode(raw).length > MAX_TASK_FILE_BYTES)
    return refused(`${subject} is over the limit of ${MAX_TASK_FILE_BYTES / 1e6} MB for a task file. Split it.`)
  const text = raw.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n")
  const garbled = text.search(/[\0\ufffd]/)
  if (garbled !== -1)
    return refused("This is not UTF-8 text. Save the file as UTF-8.", text.slice(0, garbled).split("\n").length)
  const given = Object.fromEntries(Object.entries(defaults).filter(([, value]) => Predicate.isNotUndefined(value)))
  const isOther = /\.(csv|tsv|toml|xml|html?|ini|rtf|pdf|ipynb)$/i.test(name)
  const reading = isOther
    ? undefined
    : (readTracker(text, given) ??
      (isYaml(text, name) ? readYaml(text, given, allowedKeys) : readMarkdown(text, given, name)))
  if (reading === undefined)
    return refused(
      `${subject} is no plan that muster knows (Markdown, YAML with "tasks:", Ralph's, Task Master's or beads' JSON), but \`muster task plan --file\` can make one of it.`,
    )
  const over = reading.drafts[MAX_OPEN_TASKS]
  if (over !== undefined) return refused(`This is over the limit of ${MAX_OPEN_TASKS} tasks.`, over.lineOf?.())
  return reading.drafts.length + reading.problems.length > 0
    ? reading
    : refused(`${subject} has no task to do${whyEmpty(reading)}`)
}
