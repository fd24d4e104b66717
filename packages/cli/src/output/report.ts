import { adviceInWords, type BacklogReport, type Task, type TaskReport } from "@muster/contracts"
import { factsOf, refusalsOf, remarkOn, sectionsOf, stoppedEarly, tallyOf } from "@muster/contracts/tasks/words"
import { indented, stateOf } from "./tasks.ts"
import { colour, localTime, oneLine, safe } from "./text.ts"

/** The report of `task report`, which also ends `task run`. */

const LINES = { summary: 4, trouble: 24, refusals: 3 }
const EMPTY = "The backlog is empty. `muster task add` adds a task."

/** Others' words stand behind a bar, so that no line of them passes for muster's own. */
const quote = (text: string, most: number): ReadonlyArray<string> => {
  const lines = safe(text)
    .split("\n")
    .filter((line) => line.trim() !== "")
  const more = lines.length > most ? [colour.dim(`… ${lines.length - most} more in \`muster task show\``)] : []
  return [...lines.slice(0, most).map((line) => oneLine(line, 400)), ...more].map(
    (line) => `    ${colour.dim("│")} ${line}`,
  )
}

const entryOf = (task: Task): ReadonlyArray<string> => {
  const { name, state, next, machine, summary, advice } = task
  const facts = [...(next ? [stateOf(task)] : []), ...factsOf(task)]
  const where = machine && state !== "merged" ? colour.dim(` on ${oneLine(machine)}`) : ""
  const title = `  ${colour.bold(oneLine(name))}${facts.length > 0 ? ` (${facts.join(", ")})` : ""}${where}`
  const remark = remarkOn(task, localTime)
  const refusals = quote(refusalsOf(task).join("\n"), LINES.refusals)
  if (next) return [title, ...quote(remark, LINES.trouble), ...refusals, indented(adviceInWords([next]), 4)]
  const line = `${title}  ${oneLine(`${remark} ${adviceInWords(advice)}`, 400)}`.trimEnd()
  return [line, ...(state === "merged" ? quote(summary ?? "", LINES.summary) : []), ...refusals]
}

const textOf = (tasks: ReadonlyArray<Task>, ending: ReadonlyArray<string | null | false>): string =>
  [
    ...sectionsOf(tasks).map(({ heading, tasks }) =>
      [`${heading} (${tasks.length})`, ...tasks.flatMap(entryOf)].join("\n"),
    ),
    safe([tallyOf(tasks), ...ending].filter(Boolean).join("\n")),
  ].join("\n\n")

export const reportText = (report: BacklogReport): string => {
  const { tasks, since, running } = report
  const span = since && `Finished tasks are those since ${localTime(since)}.`
  if (tasks.length === 0) return since ? `No task is open, and none has finished since ${localTime(since)}.` : EMPTY
  return textOf(tasks, [span, running && "A run is at work.", stoppedEarly(report)])
}

export const runText = ({ tasks, ended, reason }: TaskReport): string =>
  tasks.length === 0
    ? EMPTY
    : textOf(tasks, [reason !== null && (ended === "budget" || ended === "done") && `${reason}\nThe next run goes on.`])
