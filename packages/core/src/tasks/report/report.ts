import type { BacklogReport, Task } from "@muster/contracts"
import { Array, Effect, Number, Order } from "effect"
import { isoTime } from "../../time.ts"
import { lastRun } from "../ending.ts"
import type { TaskRecord } from "../record.ts"
import { isRunning } from "../runs.ts"
import type { TaskReportOptions } from "../Tasks.ts"
import { TaskStore } from "../TaskStore.ts"
import { projectOf, recordsWith, viewsOf } from "../view.ts"
import { diffOf } from "./diff.ts"

const DAY_MS = 24 * 60 * 60_000
/** Each size takes git a moment, so a longer report has those of its latest tasks. */
const MOST_SIZED = 500

/** By a task's id and version. Whoever watches asks for the same tasks again and again. */
export type Sizes = Map<string, Task["changes"]>

const sizeOf = Effect.fnUntraced(function* (task: TaskRecord, known: Sizes) {
  const key = `${task.id} ${task.version}`
  if (known.has(key)) return known.get(key)
  // A size is never worth a failure. `diff` says what is wrong.
  const files = yield* Effect.match(diffOf(task), { onSuccess: ({ files }) => files, onFailure: () => undefined })
  const size = files && {
    files: files.length,
    added: Number.sumAll(files.map(({ added }) => added ?? 0)),
    removed: Number.sumAll(files.map(({ removed }) => removed ?? 0)),
  }
  if (known.size > 4 * MOST_SIZED) known.clear()
  if (size) known.set(key, size)
  return size
})

/** Gives `changes` to those of the tasks that have had a worker. */
export const withChanges = Effect.fnUntraced(function* (tasks: ReadonlyArray<Task>, known: Sizes = new Map()) {
  const ids = tasks.flatMap(({ id, workerId, commit }) => (workerId === null && commit === null ? [] : id))
  const records = ids.length === 0 ? [] : yield* (yield* TaskStore).list({ ids })
  const sizes = new Map(
    yield* Effect.forEach(records, (task) => Effect.map(sizeOf(task, known), (size) => [task.id, size] as const), {
      concurrency: 4,
    }),
  )
  return tasks.map((task): Task => (sizes.get(task.id) ? { ...task, changes: sizes.get(task.id) } : task))
})

/** The same for a report, which sizes what is merged or before a person. */
export const sized = Effect.fnUntraced(function* (tasks: ReadonlyArray<Task>, known: Sizes) {
  const wanted = tasks
    .filter(({ state }) => state === "merged" || state === "review")
    .sort((a, b) => Order.string(b.stateSince, a.stateSince))
  const found = new Map((yield* withChanges(wanted.slice(0, MOST_SIZED), known)).map((task) => [task.id, task]))
  return tasks.map((task) => found.get(task.id) ?? task)
})

/** When the tasks that finished on the last day of work were added, however long ago that day was. */
const latestStretch = Effect.fnUntraced(function* (project: string | undefined) {
  const store = yield* TaskStore
  const [last] = yield* store.list({ project, states: ["merged"], finished: { last: 1 } })
  if (last === undefined) return undefined
  const since = isoTime(Date.parse(last.stateSince) - DAY_MS)
  const [first = last] = yield* store.list({ project, states: ["merged"], finished: { since }, first: 1 })
  return Array.min([first.createdAt, last.stateSince], Order.string)
})

export const report = Effect.fnUntraced(function* (options: TaskReportOptions, known: Sizes) {
  const project = yield* projectOf(options)
  const since = options.since === undefined ? yield* latestStretch(project) : isoTime(options.since)
  const records = yield* recordsWith(project, { since })
  const whole: BacklogReport = {
    tasks: yield* sized(yield* viewsOf(records), known),
    running: yield* isRunning,
    lastRun: yield* lastRun,
    since: since ?? null,
    order: Object.fromEntries(
      records.map(({ id, after }) => [id, after.map((one) => [one.id, one.last?.id ?? one.id] as const)]),
    ),
  }
  return whole
})
