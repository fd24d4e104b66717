import { adviceInWords } from "../advice.ts"
import { dollars } from "../history/usage.ts"
import type { Backlog, LeftOut, Task, TaskState } from "./task.ts"

/** How the terminal, Markdown and the page all speak of tasks. */

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`

/** Empty before the first response. A tilde says that a model has no price, so that its part is an estimate. */
export const costOf = (tasks: ReadonlyArray<Task>): string => {
  const amounts = tasks.flatMap(({ costUsd }) => costUsd ?? [])
  const isEstimate = tasks.some(({ unpriced }) => unpriced?.length)
  if (amounts.length === 0) return isEstimate ? "no price" : ""
  return (isEstimate ? "~" : "") + dollars(amounts.reduce((sum, usd) => sum + usd))
}

/** The one thing most worth knowing about a task, if its state doesn't say all. */
export const remarkOn = (task: Task, timeOf: (timestamp: string) => string = String): string => {
  const { state, commit, into, error, detail, resetsAt } = task
  if (state === "merged")
    return commit === null
      ? (detail ?? "It changed nothing.")
      : `${commit.slice(0, 8)} on ${into}${detail ? `. ${detail}` : ""}`
  return error ?? detail ?? (resetsAt === null ? "" : `A usage limit holds it until ${timeOf(resetsAt)}.`)
}

/** A line for each thing that the sandbox refused it, with the command that allows that. */
export const refusalsOf = ({ refused }: Task): ReadonlyArray<string> =>
  refused.map(({ kind, what, advice }) =>
    `The sandbox refused ${kind === "host" ? "the host" : "a write to"} ${what}. ${adviceInWords(advice)}`.trimEnd(),
  )

export const sizeOf = ({ changes }: Task): string =>
  changes?.files ? `${counted(changes.files, "file")} +${changes.added} -${changes.removed}` : ""

export const lengthInWords = (ms: number): string => {
  const minutes = Math.round(ms / 60_000)
  if (ms < 60_000) return `${Math.round(ms / 1000)} s`
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/** Its size, its cost and, once it is merged, the time since its last start. */
export const factsOf = (task: Task): ReadonlyArray<string> => {
  const began = task.state === "merged" ? task.timeline.findLast(({ what }) => what === "started") : undefined
  const took = began ? lengthInWords(Math.max(0, Date.parse(task.stateSince) - Date.parse(began.at))) : ""
  return [sizeOf(task), took, costOf([task])].filter(Boolean)
}

const NEEDS_YOU = "Needs you"
const HEADINGS: Readonly<Partial<Record<TaskState, string>>> = {
  merged: "Merged",
  running: "Under way",
  limited: "Under way",
  queued: "Not started",
  cancelled: "Cancelled",
}

export interface Section {
  readonly heading: string
  readonly tasks: ReadonlyArray<Task>
}

/** What needs a person comes first, and then what merged. */
export const sectionsOf = (all: ReadonlyArray<Task>): ReadonlyArray<Section> =>
  [...new Set([NEEDS_YOU, ...Object.values(HEADINGS)])].flatMap((heading) => {
    const tasks = all.filter(({ next, state }) => ((next ? undefined : HEADINGS[state]) ?? NEEDS_YOU) === heading)
    return tasks.length === 0 ? [] : { heading, tasks }
  })

export const tallyOf = (tasks: ReadonlyArray<Task>): string => {
  const count = (holds: (task: Task) => boolean): number => tasks.filter(holds).length
  const [merged, wanted] = [count(({ state }) => state === "merged"), count(({ state }) => state !== "cancelled")]
  const waiting = count(({ next }) => next !== null)
  return [
    `${merged} of ${counted(wanted, "task")} merged.`,
    waiting > 0 && `${waiting} ${waiting === 1 ? "needs" : "need"} you.`,
    costOf(tasks) && `Cost at list prices: ${costOf(tasks)}.`,
  ]
    .filter(Boolean)
    .join(" ")
}

/** Why the last run stopped early, for as long as no other is at work and tasks are left. */
export const stoppedEarly = ({ running, lastRun, tasks }: Backlog): string | null => {
  const isLeft = tasks.some(({ state }) => state !== "merged" && state !== "cancelled")
  return !running && isLeft && lastRun?.reason ? `The last run ended early. ${lastRun.reason}` : null
}

/** Why an item of a task file gave no task. What a person may not expect comes first. */
export const LEFT_OUT: Readonly<Record<LeftOut["reason"], string>> = {
  "ruled-out": "ruled out",
  "under-way": "under way",
  waits: "waiting for one of those",
  note: "taken for notes",
  cancelled: "cancelled before (`muster task retry` queues one again)",
  added: "added before",
  done: "done",
}
