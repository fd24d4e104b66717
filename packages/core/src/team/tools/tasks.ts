import { InvalidInputError, type Task, TaskStateError } from "@muster/contracts"
import {
  AddTasksInput,
  CancelTasksInput,
  DiffTaskInput,
  EditTaskInput,
  ListTasksInput,
  PlainTask,
  ReportTasksInput,
  RetryTasksInput,
  RevertTaskInput,
  RunTasksInput,
} from "@muster/contracts/team/taskInputs"
import { Array, Duration, Effect, Record, Schedule, Struct } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { reportInMarkdown } from "../../tasks/report/markdown.ts"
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
    ...(task.issue && { issue: task.issue.url }),
    ...(task.pullRequest && { pull_request: task.pullRequest.url }),
    ...withHint({ advice: task.advice }),
  })),
})

interface Guarded {
  readonly auto_merge?: boolean
  readonly pr?: boolean
  readonly skip_permissions?: boolean
  readonly trust?: boolean
}

/** The task as the backlog takes it, if the user allows what it asks for. */
const permitted = Effect.fnUntraced(function* <Asked extends Guarded>({
  auto_merge,
  skip_permissions,
  ...rest
}: Asked) {
  if (auto_merge || rest.pr) yield* requireMerging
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
  const allowedKeys = [...Object.keys(PlainTask.fields), "issue"]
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
  description: "Queue tasks again. Their agents hear why they failed, and `message`. Then call run_tasks.",
  effect: "write",
  input: RetryTasksInput,
  *handle({ names, message }) {
    return brief(yield* (yield* Tasks).retry(names, { message }))
  },
})

export const cancelTasks = teamTool({
  name: "cancel_tasks",
  description: "Give tasks up and close their workers. Their work is kept.",
  effect: "destroy",
  input: CancelTasksInput,
  *handle({ names, all = false }) {
    if ((names !== undefined) === all) return yield* new InvalidInputError({ message: "Give names, or all." })
    return brief(yield* (yield* Tasks).cancel(names ?? "all"))
  },
})

export const editTask = teamTool({
  name: "edit_task",
  description: "Change a task that isn't at work. With a new prompt, one that has begun starts afresh.",
  effect: "write",
  input: EditTaskInput,
  *handle({ task: ref, ...asked }) {
    const tasks = yield* Tasks
    const task = yield* tasks.get(ref)
    // The user let this task merge as it was written, which is no leave to merge other work under its name.
    const isReordered = Object.keys(asked).every((key) => key === "after" || key === "priority")
    const goesOut = (task.autoMerge && asked.auto_merge !== false) || (task.pr && asked.pr !== false)
    if (goesOut && !isReordered) yield* requireMerging
    return brief([yield* tasks.edit(task.id, yield* permitted(asked))])
  },
})

export const reportTasks = teamTool({
  name: "report_tasks",
  description: "In Markdown: the tasks that need a person, each with its next step, and what merged.",
  effect: "read",
  input: ReportTasksInput,
  *handle({ since, project_path: project }) {
    return { markdown: reportInMarkdown(yield* (yield* Tasks).report({ since: since?.getTime(), project })) }
  },
})

const LONGEST_DIFF = 50_000

export const diffTask = teamTool({
  name: "diff_task",
  description: "What a task changed, before or after its merge. With stat, only the files.",
  effect: "read",
  input: DiffTaskInput,
  *handle({ task, stat }) {
    const { diff, ...facts } = yield* (yield* Tasks).diff(task)
    return stat ? facts : { ...facts, diff: diff.slice(0, LONGEST_DIFF), truncated: diff.length > LONGEST_DIFF }
  },
})

export const revertTask = teamTool({
  name: "revert_task",
  description: "Take a merged task off its target by a checked commit. with_later: also the merged tasks after it.",
  effect: "destroy",
  progress: "Checking the revert",
  input: RevertTaskInput,
  *handle({ task, with_later }) {
    yield* requireMerging
    const reverting = (yield* Tasks).revert(task, { withLater: with_later })
    // Advice to repeat a call with other options is otherwise taken to be about a spawn.
    const asTool = ({ message, advice }: TaskStateError): TaskStateError =>
      new TaskStateError({ message, advice: advice?.map((one) => ({ action: "task revert", task, ...one })) })
    return brief(yield* Effect.catchTag(reverting, "TaskStateError", asTool))
  },
})
