import { InvalidInputError, type Task } from "@muster/contracts"
import {
  AddTasksInput,
  ListTasksInput,
  PlainTask,
  RunTasksInput,
  TaskNamesInput,
} from "@muster/contracts/team/taskInputs"
import { Array, Duration, Effect, Record, Schedule, Struct } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { MAX_TASK_FILE_BYTES, Tasks } from "../../tasks/Tasks.ts"
import { withHint } from "./advice.ts"
import { requireMerging, requirePermissionChanges } from "./permissions.ts"
import { teamTool } from "./tool.ts"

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

interface Guarded {
  readonly auto_merge?: boolean
  readonly skip_permissions?: boolean
  readonly trust?: boolean
}

/** The task as the backlog takes it, if the user allows what it asks for. */
const permitted = Effect.fnUntraced(function* <Asked extends Guarded>({
  auto_merge,
  skip_permissions,
  ...rest
}: Asked) {
  if (auto_merge) yield* requireMerging
  if (skip_permissions && !(yield* Settings.current).defaults.skip_permissions)
    yield* requirePermissionChanges("skip_permissions")
  if ("trust" in rest && rest.trust) yield* requirePermissionChanges("Trusting a folder")
  return { ...rest, autoMerge: auto_merge, skipPermissions: skip_permissions }
})

const SHOWN_ITEMS = 10

const addTeamFile = Effect.fnUntraced(function* (file: NonNullable<(typeof AddTasksInput.Type)["file"]>) {
  const { path, dry_run: dryRun, ...defaults } = yield* permitted(file)
  const [files, name] = [yield* FileReader, (yield* makeResolvePath)(path)]
  if ((yield* files.stat(name))?.kind !== "file")
    return yield* new InvalidInputError({ message: `${name} is no file.` })
  const text = new TextDecoder().decode(yield* files.read(name, 0, MAX_TASK_FILE_BYTES + 4))
  // The coordinator may have written the file.
  const allowedKeys = Object.keys(PlainTask.fields)
  const { tasks, leftOut, outdated } = yield* (yield* Tasks).addFile({ text, name, defaults, dryRun, allowedKeys })
  return {
    tasks: tasks.map((task) => Struct.pick(task, "name", "after", "into", "autoMerge")),
    left_out: Record.map(
      Array.groupBy(leftOut, ({ reason }) => reason),
      (items) => ({ count: items.length, first: items.slice(0, SHOWN_ITEMS).map(({ text }) => text) }),
    ),
    outdated,
    dry_run: dryRun === true,
  }
})

export const addTasks = teamTool({
  name: "add_tasks",
  description:
    "Add tasks to the backlog, all or none. run_tasks gives each a worker once all of its `after` are merged.",
  effect: "write",
  input: AddTasksInput,
  *handle({ tasks, file }) {
    if (file !== undefined && tasks === undefined) return yield* addTeamFile(file)
    if (file !== undefined || tasks === undefined)
      return yield* new InvalidInputError({ message: "Give tasks, or a file." })
    return brief(yield* (yield* Tasks).add(yield* Effect.forEach(tasks, permitted)))
  },
})

export const listTasks = teamTool({
  name: "list_tasks",
  description: "The backlog: each task's state, worker, and what it needs. With names, those tasks in full.",
  effect: "read",
  input: ListTasksInput,
  *handle({ names }) {
    const tasks = yield* Tasks
    const running = yield* tasks.isRunning
    return {
      ...(names
        ? { tasks: yield* Effect.forEach(names, (name) => Effect.map(tasks.get(name), withHint)) }
        : brief(yield* tasks.list())),
      running,
    }
  },
})

export const runTasks = teamTool({
  name: "run_tasks",
  description: "Start working through the backlog in the background, and wait up to `timeout` for that to end.",
  effect: "write",
  progress: "Running the backlog",
  input: RunTasksInput,
  *handle({ jobs, budget, timeout = 0 }) {
    const tasks = yield* Tasks
    yield* tasks.start({ jobs, budget })
    const ended = Effect.repeat(tasks.isRunning, { while: Boolean, schedule: Schedule.spaced("500 millis") })
    yield* Effect.timeoutOption(ended, Duration.seconds(timeout))
    return yield* listTasks.handle({})
  },
})

export const retryTasks = teamTool({
  name: "retry_tasks",
  description: "Queue failed or cancelled tasks again. Then call run_tasks.",
  effect: "write",
  input: TaskNamesInput,
  *handle({ names }) {
    return brief(yield* (yield* Tasks).retry(names))
  },
})

export const cancelTasks = teamTool({
  name: "cancel_tasks",
  description: "Give tasks up and close their workers. Their work is kept.",
  effect: "destroy",
  input: TaskNamesInput,
  *handle({ names }) {
    return brief(yield* (yield* Tasks).cancel(names))
  },
})
