import { ProcessError, type TaskRunStart } from "@muster/contracts"
import { Array, Duration, Effect, FiberSet, Layer, Schedule, Stream } from "effect"
import type { Conversations } from "../history/Conversations.ts"
import type { MergingDependencies } from "../merging/layer.ts"
import { FileReader } from "../system/FileReader.ts"
import { makeResolvePath } from "../system/Host.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { ProcessTracker, WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import type { Sandbox } from "../system/Sandbox.ts"
import { dependencies } from "../tracing.ts"
import { inheritedEnvironment } from "../workers/runtimes/launch.ts"
import type { Worktrees } from "../worktrees/Worktrees.ts"
import { add } from "./add.ts"
import { addFile } from "./addFile.ts"
import { newBudget, postBudget } from "./budget.ts"
import { cancel, retry } from "./control.ts"
import { edit } from "./edit.ts"
import { checkLabel } from "./forge/label.ts"
import { reconcile } from "./look.ts"
import { identify, tasksFolder, ThisMachine } from "./machine.ts"
import { plan } from "./plan.ts"
import { allow } from "./refusals.ts"
import { diff } from "./report/diff.ts"
import { report, sized, type Sizes, withChanges } from "./report/report.ts"
import { revert } from "./revert.ts"
import { run } from "./run.ts"
import { checkRun, isHeld, isRunning, scopeOf, stop } from "./runs.ts"
import { Tasks, type TaskReportOptions, type TaskRunOptions, type TaskStartOptions } from "./Tasks.ts"
import { TaskStore } from "./TaskStore.ts"
import { backlog, find, list, viewsOf, watch } from "./view.ts"

/** What `layerTasks` is built on. */
export type TasksDependencies =
  MergingDependencies | Conversations | ProcessLauncher | ProcessTracker | Sandbox | TaskStore | Worktrees

/** For `layerTasks`. */
export interface TasksOptions {
  /** What other machines call this one. */
  readonly hostName?: string
  /**
   * A program that calls `Tasks.run` with the options that are added to its arguments, as JSON. `start` runs it
   * detached. Without one, a started run is a fiber, and lasts while this layer does.
   */
  readonly runner?: { readonly argv: ReadonlyArray<string>; readonly env?: Readonly<Record<string, string>> }
}

const get = Effect.fnUntraced(function* (ref: string) {
  yield* reconcile
  const views = yield* withChanges(yield* viewsOf([yield* find(ref)]))
  return yield* Effect.orDie(Array.head(views))
})

/** Gives the path of its log, once it is at work or has ended well. */
const detach = Effect.fnUntraced(function* (
  runner: NonNullable<TasksOptions["runner"]>,
  { jobs, follow, label, defaults, budget, dir = ".", timeout }: TaskStartOptions,
  lock: string,
) {
  const folder = yield* tasksFolder
  const [log, exitCode] = [`${folder}/run.log`, `${folder}/run.exit`]
  const options = {
    jobs,
    follow,
    label,
    defaults: defaults?.dir ? { ...defaults, dir: (yield* makeResolvePath)(defaults.dir) } : defaults,
    budget,
    dir: (yield* makeResolvePath)(dir),
    timeout: timeout && Duration.toMillis(timeout),
  }
  // With a mark of its own, it doesn't end with a worker that started it.
  const env = { ...(yield* inheritedEnvironment), ...runner.env, [WORKER_VARIABLE]: "runner-tasks" }
  const program = { argv: [...runner.argv, JSON.stringify(options)], cwd: "/", env }
  const started = yield* (yield* ProcessLauncher).detach(program, { stderr: log, exitCode })
  const isAlive = (yield* ProcessTracker).isAlive(started)
  const isSettled = Effect.zipWith(isHeld(lock), isAlive, (isAtWork, lives) => isAtWork || !lives)
  yield* Effect.repeat(isSettled, { until: Boolean, schedule: Schedule.spaced(50) })
  const files = yield* FileReader
  if ((yield* isAlive) || (yield* files.readText(exitCode))?.trim() === "0") return log
  const said = (yield* files.readText(log))?.trim().split("\n").at(-1)
  return yield* new ProcessError({ message: `The run ended as it started: ${said}` })
})

/** Closing its scope ends the runs that it holds. Their workers live on. */
export const layerTasks = (options: TasksOptions = {}): Layer.Layer<Tasks, never, TasksDependencies> =>
  Layer.scoped(
    Tasks,
    Effect.gen(function* () {
      const { hostName = "machine", runner } = options
      const context = yield* dependencies<TasksDependencies>()
      const fibers = yield* FiberSet.make()
      const method =
        <Args extends ReadonlyArray<unknown>, A, E, R>(name: string, body: (...args: Args) => Effect.Effect<A, E, R>) =>
        (...args: Args) =>
          body(...args).pipe(
            Effect.provideServiceEffect(ThisMachine, identify(hostName)),
            Effect.provide(context),
            Effect.withSpan(`Tasks.${name}`),
          )

      const start = Effect.fnUntraced(function* (asked: TaskStartOptions = {}) {
        const { lock } = yield* Effect.tap(scopeOf(asked), (scope) => checkRun(scope, asked))
        yield* (yield* TaskStore).list({ ids: [] })
        yield* checkLabel(asked)
        const isAtWork = yield* isHeld(lock)
        if (isAtWork && asked.budget !== undefined) yield* postBudget(lock, yield* newBudget(asked.budget))
        // One that is to stay takes over when the other ends.
        if (isAtWork && !asked.follow) return { started: false, log: null } satisfies TaskRunStart
        if (runner !== undefined) return { started: true, log: yield* detach(runner, asked, lock) }
        const fiber = yield* FiberSet.run(fibers, Effect.interruptible(Effect.catchAll(run(asked), Effect.logWarning)))
        yield* Effect.race(fiber.await, Effect.repeat(isHeld(lock), { until: Boolean, schedule: Schedule.spaced(50) }))
        return { started: true, log: null }
      })

      const sizes: Sizes = new Map()
      const runAndReport = Effect.fnUntraced(function* (asked?: TaskRunOptions) {
        const ended = yield* run(asked)
        return { ...ended, tasks: yield* sized(ended.tasks, sizes) }
      })

      return Tasks.of({
        add: method("add", add),
        addFile: method("addFile", addFile),
        list: method("list", list),
        backlog: method("backlog", backlog),
        watch: (options) => Stream.unwrap(method("watch", watch)(options)),
        get: method("get", get),
        plan: method("plan", plan),
        report: method("report", (asked: TaskReportOptions = {}) => report(asked, sizes)),
        diff: method("diff", diff),
        edit: method("edit", edit),
        allow: method("allow", (ref: string, what: string) =>
          Effect.flatMap(find(ref), (task) => Effect.zipRight(allow(task, what), get(task.id))),
        ),
        revert: method("revert", revert),
        retry: method("retry", retry),
        cancel: method("cancel", cancel),
        run: method("run", runAndReport),
        start: method("start", start),
        stop: Effect.provide(stop, context),
        isRunning: Effect.provide(isRunning, context),
      })
    }),
  )
