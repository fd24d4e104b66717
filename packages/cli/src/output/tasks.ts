import { explain, type Task, type TaskReport, type TaskState } from "@muster/contracts"
import * as Words from "@muster/contracts/tasks/words"
import { EXIT } from "./run.ts"
import { safe } from "./safe.ts"
import { ago, colour, localTime, oneLine, shortPath, table } from "./text.ts"
import type { TaskCells } from "./workers.ts"

const OUTPUT_LINES = 40

const PAINT: Readonly<Record<TaskState, (text: string) => string>> = {
  queued: colour.dim,
  running: colour.cyan,
  waiting: colour.yellow,
  limited: colour.magenta,
  review: colour.yellow,
  merged: colour.green,
  failed: colour.red,
  cancelled: colour.dim,
}

export const stateOf = ({ state, silent }: Task): string =>
  silent ? colour.yellow(`${state} (silent)`) : PAINT[state](state)

/** A task's state, or what says more than that. */
export const taskWord = ({ state, held, line, silent, next }: Task): string => {
  if (silent && state !== "failed") return "silent"
  if (line) return `${line.checking ? "check" : "line"} #${line.place}`
  return state === "review" && held.length > 0 ? "held" : state === "queued" && next ? "stranded" : state
}

const remarkOn = (task: Task): string => explain({ message: Words.remarkOn(task, localTime), advice: task.advice })

export const needsOf = (tasks: ReadonlyArray<Task>): TaskCells =>
  new Map(
    tasks
      .filter(({ next }) => next)
      .map((task) => {
        const paint = task.state === "failed" ? colour.red : colour.yellow
        return [task.workerId, [paint(`idle (task ${taskWord(task)})`), paint(oneLine(Words.remarkOn(task), 60))]]
      }),
  )

const costOf = (...tasks: ReadonlyArray<Task>): string => Words.costOf(tasks)

export const indented = (text: string, by: number): string => safe(text).replace(/^(?=.)/gm, " ".repeat(by))

export const taskTable = (tasks: ReadonlyArray<Task>): string => {
  const columns = [
    ["NAME", (task: Task) => colour.bold(oneLine(task.name))],
    ["STATE", stateOf],
    ["SINCE", (task: Task) => ago(task.stateSince)],
    ...(new Set(tasks.map(({ project }) => project)).size > 1
      ? [["PROJECT", (task: Task) => shortPath(task.project)] as const]
      : []),
    ...(tasks.some(({ machine }) => machine)
      ? [["MACHINE", (task: Task) => oneLine(task.machine ?? "")] as const]
      : []),
    ...(costOf(...tasks) ? [["COST", (task: Task) => costOf(task)] as const] : []),
    ["PROMPT", (task: Task) => oneLine(task.prompt.slice(0, 200).trimStart().split("\n")[0] ?? "", 32)],
    ["NOTE", (task: Task) => oneLine(remarkOn(task).slice(0, 400), 60)],
  ] as const
  return table(
    columns.map(([title]) => title),
    tasks.map((task) => columns.map(([, cell]) => cell(task))),
  )
}

export const taskDetails = (task: Task): string => {
  const merging = task.autoMerge ? `by itself${task.check ? `, checked by: ${task.check}` : ""}` : "after review"
  const rows: ReadonlyArray<readonly [string, string | null]> = [
    [task.stack ? "On top of" : "After", task.after.join(", ")],
    ["Priority", task.priority ? `${task.priority}` : null],
    ["Merges", `into ${task.into} of ${shortPath(task.project)}, ${merging}${task.pr ? ", in a pull request" : ""}`],
    ["Issue", task.issue?.url ?? null],
    ["PR", task.pullRequest?.url ?? null],
    ["Agent", task.agent],
    ["Worker", task.worker && `${task.worker}${task.branch ? `, on the branch ${task.branch}` : ""}`],
    ["Sandbox", task.sandbox ? "on" : "off"],
    ["Session", task.sessionId],
    ["Machine", task.machine],
    ["Changes", Words.sizeOf(task)],
    ["Cost", costOf(task)],
    ["Attempts", `${task.attempts}`],
  ]
  const row = (label: string, value: string): string => `  ${colour.dim(label.padEnd(10))}${value}`
  const events = task.timeline.map(({ at, what, detail }) =>
    `${localTime(at)}  ${what.padEnd(11)}  ${oneLine(detail, 200)}`.trimEnd(),
  )
  const parts: ReadonlyArray<readonly [string, string | null | undefined]> = [
    ["Criteria", task.criteria?.map((one) => `- ${one}`).join("\n")],
    ["Summary", task.summary],
    ["Reviewer", task.review],
    ["Its last failed check", task.output?.trimEnd().split("\n").slice(-OUTPUT_LINES).join("\n")],
    ["Refused", Words.refusalsOf(task).join("\n")],
    ["Timeline", events.join("\n")],
  ]
  return [
    `${colour.bold(oneLine(task.name))} ${colour.dim(oneLine(task.id))}`,
    row("State", `${stateOf(task)}, since ${ago(task.stateSince)}`),
    ...rows.flatMap(([label, value]) => (value ? row(label, oneLine(value)) : [])),
    ...[indented(task.prompt, 2), safe(remarkOn(task))].flatMap((text) => (text ? ["", text] : [])),
    ...parts.flatMap(([title, text]) => (text ? ["", colour.dim(title), indented(text, 2)] : [])),
  ].join("\n")
}

/** One line of a run's progress. */
export const progressLine = (task: Task): string =>
  `${localTime(new Date().toISOString()).slice(11)}  ${task.state.padEnd(9)}  ${oneLine(task.name)}  ${oneLine(remarkOn(task), 100)}`.trimEnd()

const needsPerson = ({ state, silent }: Task): boolean =>
  state === "waiting" || state === "review" || (silent && state !== "failed")

export const exitCodeOfRun = ({ tasks, ended }: TaskReport): number => {
  if (ended === "timeout") return EXIT.timedOut
  if (ended === "budget" || tasks.some(needsPerson)) return EXIT.needsPerson
  if (tasks.some(({ state }) => state === "failed")) return EXIT.failed
  // Nothing more could move, so what is still queued can't start until a person does something.
  return ended === "done" && tasks.some(({ state }) => state === "queued") ? EXIT.needsPerson : 0
}
