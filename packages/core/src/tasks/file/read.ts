import { Predicate } from "effect"
import { MAX_TASK_FILE_BYTES, type TaskFile } from "../Tasks.ts"
import type { Reading } from "./Draft.ts"
import { readMarkdown } from "./markdown.ts"
import { readYaml } from "./yaml.ts"

const YAML_START = /^(?:(?:tasks|defaults):|[{[][ \t]*(?:$|[{"])|[ \t]*- +(?:prompt|name): )/m

const isYaml = (text: string, name: string): boolean =>
  /\.(ya?ml|json)$/i.test(name) || (!/\.(md|markdown)$/i.test(name) && YAML_START.test(text))

const refused = (message: string, line?: number): Reading => ({ drafts: [], problems: [{ line, message }] })

/** The tasks that a file asks for, or what is wrong with it. */
export const readTaskFile = ({ text: raw, name = "", defaults = {} }: TaskFile): Reading => {
  const subject = name || "The file"
  if (new TextEncoder().encode(raw).length > MAX_TASK_FILE_BYTES)
    return refused(`${subject} is over the limit of ${MAX_TASK_FILE_BYTES / 1e6} MB for a task file. Split it.`)
  const text = raw.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n")
  const garbled = text.search(/[\0\ufffd]/)
  if (garbled !== -1)
    return refused("This is not UTF-8 text. Save the file as UTF-8.", text.slice(0, garbled).split("\n").length)
  const given = Object.fromEntries(Object.entries(defaults).filter(([, value]) => Predicate.isNotUndefined(value)))
  const reading = (isYaml(text, name) ? readYaml : readMarkdown)(text, given)
  return reading.drafts.length + reading.problems.length > 0
    ? reading
    : refused(`${subject} has no task to do. Write a Markdown list, or YAML with a list under "tasks:".`)
}
