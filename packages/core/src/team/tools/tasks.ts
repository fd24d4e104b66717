import type { Task } from "@muster/contracts"
import type { AddTasksInput, ListTasksInput, RunTasksInput, TaskNamesInput } from "@muster/contracts/team/taskInputs"
import { Duration, Effect, Record, Schedule, Struct } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { Tasks } from "../../tasks/Tasks.ts"
import { withHint } from "./advice.ts"
import { requireMerging, requirePermissionChanges } from "./permissions.ts"

/** The backlog for a coordinator, whose context is dear: a list leaves out the prompts, and all that is not set. */

const brief = (tasks: ReadonlyArray<Task>): { readonly tasks: ReadonlyArray<object> } => ({
  tasks: tasks.map((task) => ({
    ...Record.filter(
      Struct.pick(task, "name", "state", "worker", "machine", "commit", "error", "detail", "resetsAt"),
      (value) => value !== null,
    ),
    ...withHint({ advice: task.advice }),
  })),
})

/** The tool `add_tasks`. */
export const addTeamTasks = Effect.fnUntraced(function* ({ tasks }: typeof AddTasksInput.Type) {
  if (tasks.some((task) => task.auto_merge)) yield* requireMerging
  if (tasks.some((task) => task.skip_permissions) && !(yield* Settings.current).defaults.skip_permissions)
    yield* requirePermissionChanges("skip_permissions")
  if (tasks.some((task) => task.trust)) yield* requirePermissionChanges("Trusting a folder")
  const requests = tasks.map(({ auto_merge, skip_permissions, ...task }) => ({
    ...task,
    autoMerge: auto_merge,
    skipPermissions: skip_permissions,
  }))
  return brief(yield* (yield* Tasks).add(requests))
})

/** The tool `list_tasks`. */
export const listTeamTasks = Effect.fnUntraced(function* ({ names }: typeof ListTasksInput.Type) {
  const tasks = yield* Tasks
  const running = yield* tasks.isRunning
  return {
    ...(names
      ? { tasks: yield* Effect.forEach(names, (name) => Effect.map(tasks.get(name), withHint)) }
      : brief(yield* tasks.list())),
    running,
  }
})

/** The tool `run_tasks`. */
export const runTeamTasks = Effect.fnUntraced(function* ({ jobs, budget, timeout = 0 }: typeof RunTasksInput.Type) {
  const tasks = yield* Tasks
  yield* tasks.start({ jobs, budget })
  const ended = Effect.repeat(tasks.isRunning, { while: Boolean, schedule: Schedule.spaced("500 millis") })
  yield* Effect.timeoutOption(ended, Duration.seconds(timeout))
  return yield* listTeamTasks({})
})

/** The tool `retry_tasks`. */
export const retryTeamTasks = Effect.fnUntraced(function* ({ names }: typeof TaskNamesInput.Type) {
  return brief(yield* (yield* Tasks).retry(names))
})

/** The tool `cancel_tasks`. */
export const cancelTeamTasks = Effect.fnUntraced(function* ({ names }: typeof TaskNamesInput.Type) {
  return brief(yield* (yield* Tasks).cancel(names))
})
