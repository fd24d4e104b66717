import {
  AddedFile,
  commandOf,
  dollars,
  InvalidInputError,
  type Task,
  TaskEdit,
  TaskList,
  TaskOptions,
  TaskPlan,
  TaskReport,
  type TaskRequest,
  type TaskRunRequest,
  TaskRunStart,
} from "@muster/contracts"
import { Init, MAX_MESSAGE_BYTES, MAX_TASK_FILE_BYTES, Tasks } from "@muster/core"
import { layerGitInit } from "@muster/node/init"
import { layerBacklog } from "@muster/node/tasks/backlog"
import { Effect, Layer, Schema } from "effect"
import { createReadStream, existsSync, writeFileSync } from "node:fs"
import { isAbsolute } from "node:path"
import { only } from "../only.ts"
import { addedFileText, targetLines } from "../output/added.ts"
import { runText } from "../output/report.ts"
import { commandOn, exitWith, type OutputOptions, remark, show } from "../output/run.ts"
import { exitCodeOfRun, progressLine, taskDetails } from "../output/tasks.ts"
import { oneLine, plural, safe, shortPath } from "../output/text.ts"
import { remindToRun } from "./taskLs.ts"
import { readUpTo, textOrStdin, timeoutOf, type TimeoutOptions } from "./withWorkers.ts"

export const withTasks = commandOn(Layer.provideMerge(layerGitInit, layerBacklog()))
const service = Effect.serviceFunctions(Tasks)
const { isRunning, stop: stopRuns } = Effect.serviceConstants(Tasks)

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

/** Gives what says, once for each repository, that `muster init` would help its tasks. Advice is never worth a failure. */
const makePointToInit = Effect.fnUntraced(function* (options: OutputOptions) {
  const { lacks } = yield* Init
  const pointFor = yield* Effect.cachedFunction((dir: string) =>
    Effect.ignore(
      Effect.tap(lacks(dir), (words) => words && remark(`${words} \`muster init\` there sets that up, and tries it.`)),
    ),
  )
  return (tasks: ReadonlyArray<Task>): Effect.Effect<void> => {
    const open = options.json ? [] : tasks.filter(({ state }) => state === "queued" || state === "running")
    // A shared backlog's project is an address, and its tasks run in this clone.
    return Effect.forEach(new Set(open.map(({ project }) => (isAbsolute(project) ? project : "."))), pointFor, {
      discard: true,
    })
  }
})

export const named = (verb: string, tasks: ReadonlyArray<Task>): string =>
  `${verb} ${tasks.length > 10 ? plural(tasks.length, "task") : oneLine(tasks.map(({ name }) => name).join(", "))}.`

const namesIn = (given: ReadonlyArray<string> | undefined): ReadonlyArray<string> | undefined =>
  given?.flatMap((names) => names.split(",").flatMap((one) => one.trim() || []))

const readFile = (path: string, limit: number): ReturnType<typeof readUpTo> =>
  readUpTo(path === "-" ? process.stdin : createReadStream(path), limit, path)

interface AddOptions extends OutputOptions, Omit<TaskRequest, "prompt" | "issue"> {
  readonly issue?: ReadonlyArray<string>
  readonly file?: string
  readonly dryRun?: boolean
}

export const add = withTasks(function* (prompt: string | undefined, args: ReadonlyArray<string>, options: AddOptions) {
  const { file, name, dryRun, issue, label, ...rest } = options
  const after = namesIn(options.after)
  const defaults = { ...rest, after, args: args.length > 0 ? args : undefined }
  const issues = namesIn(issue) ?? []
  const sources = [prompt, file, issue, label].filter((source) => source !== undefined)
  if (file !== undefined && (prompt ?? name) !== undefined)
    return yield* invalid("With --file, prompts and names go in the file.")
  if (file === undefined && dryRun) return yield* invalid("--dry-run is for --file.")
  if (sources.length !== 1 || (issue && issues.length === 0))
    return yield* invalid(`Give a prompt${after ? ", before --after" : ""}, or --file, --issue or --label.`)
  const fromFile = Effect.fnUntraced(function* (path: string) {
    const text = yield* readFile(path, MAX_TASK_FILE_BYTES)
    const added = yield* service.addFile({ text, name: path === "-" ? undefined : path, defaults, dryRun })
    yield* show(options, AddedFile, added, addedFileText)
    return added.tasks
  })
  const fromArguments = Effect.gen(function* () {
    const one = { ...defaults, name, label, prompt: prompt && (yield* textOrStdin(prompt)) }
    const tasks = yield* service.add(issue ? issues.map((ref) => ({ ...one, issue: ref })) : [one])
    const first = tasks.length === 0 ? "Nothing is new." : named("Added", tasks)
    yield* show(options, TaskList, { tasks }, () => [first, ...targetLines(tasks)].join("\n"))
    return tasks
  })
  const tasks = yield* file === undefined ? fromArguments : fromFile(file)
  yield* (yield* makePointToInit(options))(tasks)
  if (!dryRun) yield* remindToRun(options, tasks, yield* isRunning)
})

interface PlanOptions extends OutputOptions, Pick<TaskRequest, "dir" | "agent" | "model" | "budget"> {
  readonly file?: string
  readonly out?: string
}

export const plan = withTasks(function* (goal: string | undefined, options: PlanOptions) {
  const { file, out } = options
  if (out !== undefined && existsSync(out)) return yield* invalid(`${out} is there already. Name a new file.`)
  const made = yield* service.plan({
    ...options,
    goal: goal && (yield* textOrStdin(goal)),
    file: file && (yield* readFile(file, MAX_MESSAGE_BYTES)),
    onProgress: (text) => remark(oneLine(text, 200)),
  })
  const print = show(options, TaskPlan, made, ({ text }) => safe(text).trimEnd())
  if (out !== undefined)
    yield* Effect.try({
      try: () => writeFileSync(out, made.text, { flag: "wx" }),
      catch: (cause) => invalid(`Can't write ${out} (${String(cause)}).`),
      // The plan has been paid for.
    }).pipe(Effect.tapError(() => (options.json ? remark(made.text) : print)))
  if (out === undefined || options.json) yield* print
  const cost = made.costUsd === null ? "" : `, for ${dollars(made.costUsd)}`
  const next = commandOf({ action: "task add", options: { file: out ?? "FILE" } })
  yield* remark(`Planned ${plural(made.names.length, "task")}${cost}, and added none. Read them, then run \`${next}\`.`)
})

export const edit = withTasks(function* (
  ref: string | undefined,
  args: ReadonlyArray<string>,
  options: OutputOptions & TaskEdit,
) {
  const task = yield* service.edit(ref ?? "", {
    ...only(TaskEdit, options),
    prompt: options.prompt && (yield* textOrStdin(options.prompt)),
    criteria: options.criteria?.filter((text) => text.trim() !== ""),
    after: namesIn(options.after),
    args: args.length > 0 ? args : undefined,
  })
  yield* show(options, TaskList, { tasks: [task] }, () => taskDetails(task))
  yield* remindToRun(options, [task], yield* isRunning)
})

export const showTask = withTasks(function* (ref: string, options: OutputOptions) {
  const task = yield* service.get(ref)
  yield* show(options, TaskList, { tasks: [task] }, () => taskDetails(task))
})

export const retry = withTasks(function* (
  refs: ReadonlyArray<string>,
  options: OutputOptions & { readonly message?: string },
) {
  const tasks = yield* service.retry(refs, { message: options.message })
  yield* show(options, TaskList, { tasks }, () => named("Queued", tasks))
  yield* remindToRun(options, tasks, yield* isRunning)
})

export const cancel = withTasks(function* (
  refs: ReadonlyArray<string>,
  options: OutputOptions & { readonly all?: boolean },
) {
  if (refs.length > 0 === Boolean(options.all)) return yield* invalid("Name the tasks, or give --all.")
  const tasks = yield* service.cancel(options.all ? "all" : refs)
  yield* show(options, TaskList, { tasks }, () => (tasks.length === 0 ? "No task is open." : named("Cancelled", tasks)))
})

interface RunOptions extends OutputOptions, TimeoutOptions, TaskRunRequest, TaskOptions {
  readonly detach?: boolean
}

const Detached = Schema.Struct({ ...TaskList.fields, ...TaskRunStart.fields })

const startedText = ({ started, log }: TaskRunStart): string =>
  `${started ? "A run is at work in the background" : "A run is at work already"}${log ? `, and logs to ${shortPath(log)}` : ""}.\n` +
  "`muster task run` follows it and reports, and `muster task stop` ends it."

export const run = withTasks(function* (options: RunOptions) {
  const { jobs, budget, follow, label, ...rest } = options
  const asked = { jobs, budget, follow, label, defaults: only(TaskOptions, rest), timeout: timeoutOf(options) }
  const pointToInit = yield* makePointToInit(options)
  if (options.detach) {
    const [started, tasks] = [yield* service.start(asked), yield* service.list()]
    yield* pointToInit(tasks)
    return yield* show(options, Detached, { tasks, ...started }, startedText)
  }
  if (yield* isRunning) yield* remark("Another run is at work. This one follows it, and takes over if it ends.")
  const onChange = (task: Task): Effect.Effect<void> => Effect.zipRight(pointToInit([task]), remark(progressLine(task)))
  const report = yield* service.run({ ...asked, onChange })
  yield* show(options, TaskReport, report, runText)
  if (report.ended === "timeout" || report.ended === "stopped")
    yield* remark(
      `${report.ended === "timeout" ? `Timed out after ${options.timeout} s` : "Stopped"}. The workers go on, and the next run takes them up.`,
    )
  yield* exitWith(exitCodeOfRun(report))
})

export const stop = withTasks(function* (options: OutputOptions) {
  const stopped = yield* stopRuns
  yield* show(options, Schema.Struct({ stopped: Schema.Boolean }), { stopped }, () =>
    stopped ? "Stopped. The workers go on, and the next run takes them up." : "No run is at work.",
  )
})
