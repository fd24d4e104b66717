import type {
  AddedFile,
  Backlog,
  BacklogReport,
  ForgeError,
  InvalidInputError,
  MergeProgress,
  Task,
  TaskDiff,
  TaskEdit,
  TaskNotFoundError,
  TaskOptions,
  TaskPlan,
  TaskReport,
  TaskRequest,
  TaskRevertRequest,
  TaskRunRequest,
  TaskRunStart,
  TaskStateError,
  TaskStoreError,
  WorktreeError,
} from "@muster/contracts"
import { Context, type Duration, type Effect, type Stream } from "effect"
import type { ControlError, SpawnError, SystemError } from "../workers/Workers.ts"

/** Bad input, or a machine or database that let muster down. A task that fails is a result, not an error. */
export type TasksError = SystemError | TaskStoreError | InvalidInputError | WorktreeError | ForgeError
/** What acting on a task can fail with. */
export type TaskControlError = TasksError | TaskNotFoundError | TaskStateError

/** A backlog takes no more tasks while it has this many open. */
export const MAX_OPEN_TASKS = 10_000
/** Of a task with its defaults, as JSON, and of all that are added at once. */
export const MAX_TASK_BYTES = 1_000_000
export const MAX_ADDED_BYTES = 50_000_000
/** A longer task file is refused. */
export const MAX_TASK_FILE_BYTES = 5_000_000

/** A plan in Markdown, muster's YAML, or Ralph's, Task Master's or beads' file. */
export interface TaskFile {
  readonly text: string
  /** Its path. It names the file in messages and to the agents, and is how the file is known when it is added again. */
  readonly name?: string
  /** For the tasks that don't say otherwise. */
  readonly defaults?: TaskOptions
  /** Checks everything and gives the tasks, but stores none. */
  readonly dryRun?: boolean
  /** The keys that YAML may have, for a file whose writer may not choose commands. Default: all. */
  readonly allowedKeys?: ReadonlyArray<string>
}

/** Which tasks `list` gives. */
export interface TaskListOptions {
  /** Every finished task, not just the last 100. */
  readonly all?: boolean
  /** A directory: only the tasks of its repository. */
  readonly project?: string
}

/** For `retry`. */
export interface RetryOptions {
  /** For the agent, which also hears why the task had failed. */
  readonly message?: string
}

/** Which finished tasks `report` gives. */
export interface TaskReportOptions extends Pick<TaskListOptions, "project"> {
  /** Epoch milliseconds. Default: when the tasks that merged on the last day of work were added. */
  readonly since?: number
}

/** For `revert`. */
export interface TaskRevertOptions extends TaskRevertRequest {
  readonly onProgress?: (progress: MergeProgress) => Effect.Effect<void>
}

/** What to plan, and with which agent. */
export interface TaskPlanOptions extends Pick<TaskOptions, "dir" | "agent" | "model" | "budget"> {
  readonly goal?: string
  /** The text of a plan in any form, to be rewritten. */
  readonly file?: string
  readonly onProgress?: (text: string) => Effect.Effect<void>
}

/** How a run works, and for how long. */
export interface TaskStartOptions extends TaskRunRequest {
  readonly timeout?: Duration.DurationInput
}

/** For a run in this process. */
export interface TaskRunOptions extends TaskStartOptions {
  /** Called when one of this machine's tasks is first seen, and at each change of its state or detail. */
  readonly onChange?: (task: Task) => Effect.Effect<void>
}

/** The backlog. `ref` is a task's id or name. */
export class Tasks extends Context.Tag("muster/Tasks")<
  Tasks,
  {
    /** Adds all of them or none. They may come after each other, in any order, and after tasks added before. */
    readonly add: (requests: ReadonlyArray<TaskRequest>) => Effect.Effect<ReadonlyArray<Task>, TasksError>
    /** As `add`, for the tasks that weren't added from this file before. A refusal names each line and its cause. */
    readonly addFile: (file: TaskFile) => Effect.Effect<AddedFile, TasksError>
    /** Has a worker that can't write make a task file, which is handed back until `addFile` would take it. It adds nothing. */
    readonly plan: (options: TaskPlanOptions) => Effect.Effect<TaskPlan, TaskControlError | SpawnError | ControlError>
    /** Reconciled with this machine's workers and with the targets, whether or not a run is at work. */
    readonly list: (options?: TaskListOptions) => Effect.Effect<ReadonlyArray<Task>, TasksError>
    /** `list`, with whether a run is at work and how the last one ended. */
    readonly backlog: (options?: TaskListOptions) => Effect.Effect<Backlog, TasksError>
    /** What `backlog` gives, at once and then at each change. */
    readonly watch: (options?: TaskListOptions) => Stream.Stream<Backlog, TasksError>
    readonly get: (ref: string) => Effect.Effect<Task, TasksError | TaskNotFoundError>
    /** What needs a person, and what has merged. It starts nothing. */
    readonly report: (options?: TaskReportOptions) => Effect.Effect<BacklogReport, TasksError>
    /** All that it has changed, before or after its merge. */
    readonly diff: (ref: string) => Effect.Effect<TaskDiff, TaskControlError>
    /**
     * Changes a task that isn't at work or merged. One that has begun is queued to start afresh if its worker would have
     * been started differently, and its finished work is examined again if it is to land differently.
     */
    readonly edit: (ref: string, edit: TaskEdit) => Effect.Effect<Task, TaskControlError>
    /** Lets its repository's sandboxes reach a host or a folder in its `refused`, from their next start on. */
    readonly allow: (ref: string, what: string) => Effect.Effect<Task, TaskControlError>
    /** Takes a merged task off its target by a checked commit, and gives the tasks that are cancelled by it. Safe to repeat. */
    readonly revert: (ref: string, options?: TaskRevertOptions) => Effect.Effect<ReadonlyArray<Task>, TaskControlError>
    /**
     * Queues the tasks again, each in its worker if that is still open. A task that another machine is running, or
     * that a silent one holds, starts afresh on any machine, and its earlier attempt may no longer merge.
     */
    readonly retry: (
      refs: ReadonlyArray<string>,
      options?: RetryOptions,
    ) => Effect.Effect<ReadonlyArray<Task>, TaskControlError>
    /** Once it has succeeded, nothing of them lands. Their workers are closed, and their work is kept. The tasks that come after them stay queued. */
    readonly cancel: (refs: ReadonlyArray<string> | "all") => Effect.Effect<ReadonlyArray<Task>, TaskControlError>
    /** Works until nothing more can move. Safe to kill at any point. A second run follows the first, and takes over. */
    readonly run: (options?: TaskRunOptions) => Effect.Effect<TaskReport, TasksError>
    /** Starts `run` in the background, and returns once that is at work. */
    readonly start: (options?: TaskStartOptions) => Effect.Effect<TaskRunStart, TasksError>
    /** Ends this machine's runs, and leaves their workers as they are. False if none was at work. */
    readonly stop: Effect.Effect<boolean, TasksError>
    /** Whether a run is at work on this machine. */
    readonly isRunning: Effect.Effect<boolean, TasksError>
  }
>() {}
