import { dollars, explain, type Task, type TaskReport, type TaskState } from "@muster/contracts"
import { EXIT } from "./run.ts"
import { safe } from "./safe.ts"
import { ago, colour, localTime, oneLine, plural, shortPath, table } from "./text.ts"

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

const stateOf = ({ state, silent }: Task): string => (silent ? colour.yellow(`${state} (silent)`) : PAINT[state](state))

/** The one thing most worth knowing about a task, if its state doesn't say all. */
const remarkOn = ({ state, commit, into, error, detail, resetsAt, advice }: Task): string => {
  if (state === "merged")
    return commit === null
      ? "It changed nothing."
      : explain({ message: `${commit.slice(0, 8)} on ${into}${detail ? `. ${detail}` : ""}`, advice })
  const limit = resetsAt === null ? "" : `A usage limit holds it until ${localTime(resetsAt)}.`
  return explain({ message: error ?? detail ?? limit, advice })
}

/** Empty before the first turn has ended. A plus says that some tokens have no price. */
const costOf = (...tasks: ReadonlyArray<Task>): string => {
  const amounts = tasks.flatMap(({ costUsd }) => costUsd ?? [])
  const isPartial = tasks.some(({ unpriced }) => unpriced?.length)
  if (amounts.length === 0) return isPartial ? "no price" : ""
  return dollars(amounts.reduce((sum, usd) => sum + usd)) + (isPartial ? "+" : "")
}

const indented = (text: string, by: number): string => safe(text).replace(/^(?=.)/gm, " ".repeat(by))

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
    ["After", task.after.join(", ")],
    ["Merges", `into ${task.into} of ${shortPath(task.project)}, ${merging}`],
    ["Agent", task.agent],
    ["Worker", task.worker && `${task.worker}${task.branch ? `, on the branch ${task.branch}` : ""}`],
    ["Machine", task.machine],
    ["Cost", costOf(task)],
    ["Attempts", `${task.attempts}`],
  ]
  const row = (label: string, value: string): string => `  ${colour.dim(label.padEnd(10))}${value}`
  return [
    `${colour.bold(oneLine(task.name))} ${colour.dim(oneLine(task.id))}`,
    row("State", `${stateOf(task)}, since ${ago(task.stateSince)}`),
    ...rows.flatMap(([label, value]) => (value ? row(label, oneLine(value)) : [])),
    ...[indented(task.prompt, 2), safe(remarkOn(task))].flatMap((text) => (text ? ["", text] : [])),
  ].join("\n")
}

/** One line of a run's progress. */
export const progressLine = (task: Task): string =>
  `${localTime(new Date().toISOString()).slice(11)}  ${task.state.padEnd(9)}  ${oneLine(task.name)}  ${oneLine(remarkOn(task), 100)}`.trimEnd()

const needsPerson = ({ state, silent }: Task): boolean =>
  state === "waiting" || state === "review" || (silent && state !== "failed")

const headingOf = (task: Task): string | undefined => {
  if (needsPerson(task)) return "Need a person"
  const headings = { merged: "Merged", failed: "Failed", queued: "Not started", cancelled: undefined }
  return task.state === "running" || task.state === "limited" || task.state === "waiting" || task.state === "review"
    ? "Under way"
    : headings[task.state]
}

/** What needs a person comes last, where the eye is when the run ends. */
export const reportText = ({ tasks, ended, reason }: TaskReport): string => {
  const groups = ["Merged", "Under way", "Not started", "Failed", "Need a person"].flatMap((heading) => {
    const members = tasks.filter((task) => headingOf(task) === heading)
    return members.length === 0 ? [] : [{ heading, members }]
  })
  if (groups.length === 0) return "The backlog is empty. `muster task add` adds a task."
  const entry = (task: Task): string => {
    const [name, remark] = [
      `  ${colour.bold(oneLine(task.name))}${costOf(task) && colour.dim(` (${costOf(task)})`)}`,
      remarkOn(task),
    ]
    const where = task.machine && task.state !== "merged" ? colour.dim(` on ${oneLine(task.machine)}`) : ""
    return remark.includes("\n")
      ? `${name}${where}\n${indented(remark, 4)}`
      : `${name}${where}  ${safe(remark)}`.trimEnd()
  }
  const sections = groups.map(({ heading, members }) =>
    [`${heading} (${members.length})`, ...members.map(entry)].join("\n"),
  )
  const [merged, wanted] = [tasks.filter(({ state }) => state === "merged"), tasks.filter(headingOf)]
  const cost = costOf(...tasks) && ` Cost at list prices: ${costOf(...tasks)}.`
  const why =
    reason !== null && (ended === "budget" || ended === "done") ? `\n${safe(reason)}\nThe next run goes on.` : ""
  return [...sections, `${merged.length} of ${plural(wanted.length, "task")} merged.${cost}${why}`].join("\n\n")
}

export const exitCodeOfRun = ({ tasks, ended }: TaskReport): number => {
  if (ended === "timeout") return EXIT.timedOut
  if (ended === "budget" || tasks.some(needsPerson)) return EXIT.needsPerson
  if (tasks.some(({ state }) => state === "failed")) return EXIT.failed
  // Nothing more could move, so what is still queued can't start until a person does something.
  return ended === "done" && tasks.some(({ state }) => state === "queued") ? EXIT.needsPerson : 0
}
