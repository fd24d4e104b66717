import {
  AddedFile,
  Backlog,
  InvalidInputError,
  type Task,
  TaskList,
  TaskReport,
  type TaskRequest,
  type TaskRunRequest,
  TaskRunStart,
} from "@muster/contracts"
import { getRepositoryConfig, MAX_TASK_FILE_BYTES, type TaskListOptions, Tasks } from "@muster/core"
import { type BacklogServices, layerBacklog } from "@muster/node/tasks/backlog"
import { type Context, Effect, Schema } from "effect"
import { createReadStream } from "node:fs"
import { addedFileText, targetLines } from "../output/added.ts"
import { exitWith, type Failure, type OutputOptions, remark, runCommand, show, warnOf } from "../output/run.ts"
import { exitCodeOfRun, progressLine, reportText, taskDetails, taskTable } from "../output/tasks.ts"
import { oneLine, plural, shortPath } from "../output/text.ts"
import { readUpTo, textOrStdin, timeoutOf, type TimeoutOptions } from "./withWorkers.ts"

type Service = Context.Tag.Service<Tasks>

const withTasks = (
  options: OutputOptions,
  command: (tasks: Service) => Effect.Effect<void, Failure, BacklogServices>,
): Promise<void> => runCommand(options, Effect.provide(Effect.flatMap(Tasks, command), layerBacklog()))

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

/** Says so if there are tasks that only a run can move, and none is at work. */
const remindToRun = Effect.fnUntraced(function* (service: Service, options: OutputOptions, tasks: ReadonlyArray<Task>) {
  const couldMove = ({ state, waitsFor, machine }: Task): boolean =>
    state === "queued" ? waitsFor.length === 0 : machine === null && (state === "running" || state === "limited")
  if (!options.json && tasks.some(couldMove) && !(yield* service.isRunning))
    yield* remark("No run is at work on this machine. `muster task run` starts one.")
})

const named = (verb: string, tasks: ReadonlyArray<Task>): string =>
  `${verb} ${tasks.length > 10 ? plural(tasks.length, "task") : oneLine(tasks.map(({ name }) => name).join(", "))}.`

interface AddOptions extends OutputOptions, Omit<TaskRequest, "prompt"> {
  readonly file?: string
  readonly dryRun?: boolean
}

export const add = (prompt: string | undefined, args: ReadonlyArray<string>, options: AddOptions): Promise<void> =>
  withTasks(options, (service) =>
    Effect.gen(function* () {
      const { file, name, dryRun, ...rest } = options
      const after = options.after?.flatMap((names) => names.split(",").flatMap((one) => one.trim() || []))
      const defaults = { ...rest, after, args: args.length > 0 ? args : undefined }
      if (file !== undefined && (prompt ?? name) !== undefined)
        return yield* invalid("With --file, prompts and names go in the file.")
      if (file === undefined && (prompt === undefined || dryRun))
        return yield* invalid(
          dryRun ? "--dry-run is for --file." : `Give a prompt${after ? ", before --after" : ""}, or --file.`,
        )
      const fromFile = Effect.fnUntraced(function* (path: string) {
        const text = yield* readUpTo(path === "-" ? process.stdin : createReadStream(path), MAX_TASK_FILE_BYTES, path)
        const added = yield* service.addFile({ text, name: path === "-" ? undefined : path, defaults, dryRun })
        yield* show(options, AddedFile, added, addedFileText)
        return added.tasks
      })
      const fromPrompt = Effect.fnUntraced(function* (text: string) {
        const tasks = yield* service.add([{ ...defaults, name, prompt: yield* textOrStdin(text) }])
        yield* show(options, TaskList, { tasks }, () => [named("Added", tasks), ...targetLines(tasks)].join("\n"))
        return tasks
      })
      const tasks = yield* file === undefined ? fromPrompt(prompt ?? "") : fromFile(file)
      const isUnchecked = tasks.some(({ autoMerge, check }) => autoMerge && check === null)
      if (isUnchecked && (yield* getRepositoryConfig("worktrees.check", options.dir ?? ".")) === null)
        yield* warnOf(["Nothing checks what is merged. Give --check, or set worktrees.check before the run."])
      if (!dryRun) yield* remindToRun(service, options, tasks)
    }),
  )

export const ls = (options: OutputOptions & TaskListOptions): Promise<void> =>
  withTasks(options, (service) =>
    Effect.gen(function* () {
      const backlog = { tasks: yield* service.list(options), running: yield* service.isRunning }
      yield* show(options, Backlog, backlog, ({ tasks }) =>
        tasks.length === 0 ? "No tasks. `muster task add` adds one." : taskTable(tasks),
      )
      yield* remindToRun(service, options, backlog.tasks)
    }),
  )

export const showTask = (ref: string, options: OutputOptions): Promise<void> =>
  withTasks(options, ({ get }) =>
    Effect.flatMap(get(ref), (task) => show(options, TaskList, { tasks: [task] }, () => taskDetails(task))),
  )

export const retry = (refs: ReadonlyArray<string>, options: OutputOptions): Promise<void> =>
  withTasks(options, (service) =>
    Effect.gen(function* () {
      const tasks = yield* service.retry(refs)
      yield* show(options, TaskList, { tasks }, () => named("Queued", tasks))
      yield* remindToRun(service, options, tasks)
    }),
  )

export const cancel = (refs: ReadonlyArray<string>, options: OutputOptions): Promise<void> =>
  withTasks(options, (service) =>
    Effect.flatMap(service.cancel(refs), (tasks) =>
      show(options, TaskList, { tasks }, () => named("Cancelled", tasks)),
    ),
  )

interface RunOptions extends OutputOptions, TimeoutOptions, TaskRunRequest {
  readonly detach?: boolean
}

const Detached = Schema.Struct({ ...TaskList.fields, ...TaskRunStart.fields })

const startedText = ({ started, log }: TaskRunStart): string =>
  `${started ? "A run is at work in the background" : "A run is at work already"}${log ? `, and logs to ${shortPath(log)}` : ""}.\n` +
  "`muster task run` follows it and reports, and `muster task stop` ends it."

export const run = (options: RunOptions): Promise<void> =>
  withTasks(options, (service) =>
    Effect.gen(function* () {
      const asked = { jobs: options.jobs, budget: options.budget, follow: options.follow, timeout: timeoutOf(options) }
      if (options.detach) {
        const started = yield* service.start(asked)
        return yield* show(options, Detached, { tasks: yield* service.list(), ...started }, startedText)
      }
      if (yield* service.isRunning)
        yield* remark("Another run is at work. This one follows it, and takes over if it ends.")
      const report = yield* service.run({ ...asked, onChange: (task) => remark(progressLine(task)) })
      yield* show(options, TaskReport, report, reportText)
      if (report.ended === "timeout" || report.ended === "stopped")
        yield* remark(
          `${report.ended === "timeout" ? `Timed out after ${options.timeout} s` : "Stopped"}. The workers go on, and the next run takes them up.`,
        )
      yield* exitWith(exitCodeOfRun(report))
    }),
  )

export const stop = (options: OutputOptions): Promise<void> =>
  withTasks(options, (service) =>
    Effect.flatMap(service.stop, (stopped) =>
      show(options, Schema.Struct({ stopped: Schema.Boolean }), { stopped }, () =>
        stopped ? "Stopped. The workers go on, and the next run takes them up." : "No run is at work.",
      ),
    ),
  )
