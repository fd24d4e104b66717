import type { AddedFile, LeftOut, Task } from "@muster/contracts"
import { LEFT_OUT } from "@muster/contracts/tasks/words"
import { Array } from "effect"
import { colour, oneLine, plural, shortPath, table } from "./text.ts"

/** What `task add` took, what it left out, and what will become of the work. */

const SHOWN_TASKS = 10
const SHOWN_ITEMS = 3

const some = (texts: ReadonlyArray<string>, most = SHOWN_ITEMS): string =>
  texts.slice(0, most).join(", ") + (texts.length > most ? `, and ${texts.length - most} more` : "")

/** One line for each target and way of merging. */
export const targetLines = (tasks: ReadonlyArray<Task>): ReadonlyArray<string> => {
  const groups = Object.values(
    Array.groupBy(tasks, ({ project, into, autoMerge, pr }) => `${autoMerge} ${pr} ${into} ${project}`),
  )
  const lines = groups.map((members) => {
    const [{ project, into, autoMerge, pr }] = members
    const subject = groups.length > 1 ? `The work of ${some(members.map(({ name }) => oneLine(name)))}` : "The work"
    const merging = autoMerge ? "merges by itself" : "waits for your review"
    return `${subject} is for the branch ${oneLine(into)} of ${shortPath(project)}, and ${merging}${pr ? ", in a pull request" : ""}.`
  })
  return lines.length > SHOWN_TASKS
    ? [...lines.slice(0, SHOWN_TASKS), `And ${lines.length - SHOWN_TASKS} more targets.`]
    : lines
}

const itemText = ({ line, text }: LeftOut, width: number): string =>
  `${oneLine(text, width)}${line === null ? "" : ` (line ${line})`}`

/** A dry run lists each item that a person might miss. */
const leftOutLines = ({ leftOut, dryRun }: AddedFile): ReadonlyArray<string> =>
  Object.entries(LEFT_OUT).flatMap(([reason, words]) => {
    const items = leftOut.filter((item) => item.reason === reason)
    const opening = `Left out, ${words}: ${items.length}`
    if (items.length === 0) return []
    if (reason === "done" || reason === "added") return [`${opening}.`]
    if (dryRun && reason !== "note") return [opening, ...items.map((item) => `  ${itemText(item, 100)}`)]
    return [`${opening}. ${some(items.map((item) => itemText(item, 30)))}.`]
  })

const orderTable = (shown: ReadonlyArray<Task>): string =>
  table(
    ["NAME", "AFTER", "PROMPT"],
    shown.map(({ name, after, prompt }) => [
      colour.bold(oneLine(name)),
      oneLine(after.join(", "), 70),
      oneLine(prompt.slice(0, 400).split("\n", 1)[0] ?? "", 60),
    ]),
  )

export const addedFileText = (added: AddedFile): string => {
  const { tasks, outdated, dryRun } = added
  const ready = tasks.filter(({ waitsFor }) => waitsFor.length === 0).length
  const shown = dryRun || tasks.length <= SHOWN_TASKS ? tasks : tasks.slice(0, SHOWN_ITEMS)
  const order = ready < tasks.length ? `, of which ${ready} can start now` : ""
  const stale = `Still in the backlog, but no longer open in the file: ${some(outdated.map((name) => oneLine(name)))}.`
  return [
    tasks.length === 0
      ? "Nothing is new."
      : `${dryRun ? "Would add" : "Added"} ${plural(tasks.length, "task")}${order}.`,
    ...(shown.length > 0 ? [orderTable(shown)] : []),
    ...(shown.length < tasks.length
      ? [`And ${tasks.length - shown.length} more, which \`muster task ls\` lists.`]
      : []),
    ...leftOutLines(added),
    ...(outdated.length > 0 ? [stale] : []),
    ...targetLines(tasks),
  ].join("\n")
}
