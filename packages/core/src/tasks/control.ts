import { type Task, TaskStateError } from "@muster/contracts"
import { Effect } from "effect"
import { commandFor } from "../workers/refusals.ts"
import { change } from "./change.ts"
import { noteCost } from "./cost.ts"
import { ThisMachine } from "./machine.ts"
import { becomes, isFinished, leaving, newWork, type TaskRecord } from "./record.ts"
import { tidy } from "./steps.ts"
import { TaskStore } from "./TaskStore.ts"
import { find, refreshed, viewsOf } from "./view.ts"

/** What a person does to tasks. */

type Decision = Effect.Effect<Partial<TaskRecord>, TaskStateError>

const refuse = (task: TaskRecord, why: string): TaskStateError => new TaskStateError({ message: `${task.name} ${why}` })

/** Changes none of the tasks if one refuses. */
const control = Effect.fnUntraced(function* (
  refs: ReadonlyArray<string>,
  decide: (task: TaskRecord, view: Task | undefined) => Decision,
) {
  const found = new Map((yield* Effect.forEach(refs, find)).map((task) => [task.id, task]))
  const tasks = yield* refreshed([...found.values()])
  const views = yield* viewsOf(tasks)
  yield* Effect.forEach(tasks, (task, at) => decide(task, views[at]))
  const changed = yield* Effect.forEach(tasks, (task, at) => change(task, (stored) => decide(stored, views[at])))
  return changed.flatMap((task) => task ?? [])
})

const afresh = (task: TaskRecord): Partial<TaskRecord> => ({
  ...becomes("queued"),
  holder: null,
  work: null,
  leftovers: isFinished(task) ? task.leftovers : leaving(task),
})

const retried = (task: TaskRecord, isHere: boolean, isSilent: boolean): Decision => {
  const { state, work } = task
  const worker = work?.worker ?? task
  if (state === "merged") return refuse(task, "is merged. Add a new task to do it again.")
  if (state === "cancelled" || task.holder === null) return Effect.succeed(afresh(task))
  const needsPerson = state === "failed" || state === "waiting"
  if (!isHere && (isSilent || !needsPerson)) return Effect.succeed(afresh(task))
  if (state === "running")
    return refuse(task, `is running. To start afresh, run ${commandFor("task cancel", task)} first.`)
  if (state === "review")
    return refuse(
      task,
      `is ready for review. Run ${commandFor("merge", worker)}, or ${commandFor("send", worker, "MESSAGE")}.`,
    )
  if (work?.worker === undefined) return Effect.succeed(afresh(task))
  const again = { ...newWork(work.key, work.repo), worker: work.worker, isMerging: work.isMerging, isRetried: true }
  return Effect.succeed({ ...becomes("queued"), work: again })
}

export const retry = Effect.fnUntraced(function* (refs: ReadonlyArray<string>) {
  const [store, machine] = [yield* TaskStore, yield* ThisMachine]
  for (const task of yield* Effect.forEach(refs, find)) {
    const [namesake] = task.state === "cancelled" ? yield* store.list({ names: [task.name], open: true }) : []
    if (namesake !== undefined) return yield* refuse(task, `is now the name of another task (${namesake.id}).`)
  }
  const decide = (task: TaskRecord, view?: Task): Decision => retried(task, task.holder === machine.id, !!view?.silent)
  return yield* viewsOf(yield* control(refs, decide))
})

const cancelled = (task: TaskRecord): Decision => {
  if (task.state === "merged") return refuse(task, `is merged already${task.commit ? `, as ${task.commit}` : ""}.`)
  return Effect.succeed(isFinished(task) ? {} : { ...becomes("cancelled"), leftovers: leaving(task) })
}

export const cancel = Effect.fnUntraced(function* (refs: ReadonlyArray<string>) {
  const tasks = yield* control(refs, cancelled)
  // A worker that is still being spawned is left to the run that spawns it.
  const started = tasks.filter(({ work, leftovers }) => work?.worker !== undefined && leftovers.length > 0)
  const [troubles] = yield* Effect.partition(started, (task) => Effect.zipRight(tidy(task), noteCost(task)), {
    concurrency: 3,
  })
  for (const { message } of troubles) yield* Effect.logWarning(`${message} The next run closes that worker.`)
  return yield* viewsOf(tasks)
})
