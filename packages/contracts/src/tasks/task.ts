import { Schema, Struct } from "effect"
import { Advice, advice, failure } from "../advice.ts"
import { AgentName, Timestamp, WorkerId } from "../common.ts"
import { MergeStrategy } from "../workers/merging.ts"
import { Held } from "./gate.ts"
import { SpawnRequest } from "../workers/requests.ts"

const { NullOr, optional } = Schema
const Names = Schema.Array(Schema.String)

/** What a task hands on to `spawn`. Its worker always gets a new session and a worktree, on the machine that takes it. */
export const TaskSpawnOptions = Schema.Struct(
  Struct.omit(
    SpawnRequest.fields,
    "prompt",
    "name",
    "resume",
    "worktree",
    "outside",
    "swarm",
    "machine",
    "takeOver",
    "readOnly",
  ),
)
export type TaskSpawnOptions = typeof TaskSpawnOptions.Type

/** Of the tasks that are ready, the highest starts first. Default: 0. */
export const TaskPriority = Schema.Int.pipe(
  Schema.between(-1000, 1000, { description: "a whole number from -1000 to 1000" }),
)

/** What many tasks can have in common. */
export const TaskOptions = Schema.Struct({
  ...TaskSpawnOptions.fields,
  /** Names of tasks that must be merged before this one starts. */
  after: optional(Names),
  priority: optional(TaskPriority),
  /** Merge once it is complete, examined, reviewed and checked. Default: rest in `review`. */
  autoMerge: optional(Schema.Boolean),
  /** For every merge of its work. Default: `worktrees.check`. `autoMerge` needs one, and an empty one checks nothing. */
  check: optional(Schema.String),
  /** For `autoMerge` and `pr`: the reviewer's agent, or `none`. Default: `tasks.reviewer`, or else the task's own agent. */
  reviewer: optional(Schema.String),
  strategy: optional(MergeStrategy),
  /** Land by a pull request, for the remote's target. With `autoMerge`, merge that once the forge's rules allow. */
  pr: optional(Schema.Boolean),
  /** Start on top of the work of `after` once that is finished and checked. It lands only after them. */
  stack: optional(Schema.Boolean),
  /** The target. Default: the branch that is checked out in `dir` when the task is added. */
  into: optional(Schema.String),
})
export type TaskOptions = typeof TaskOptions.Type

/** A task to add. Without a name it gets one from its prompt's first words. */
export const TaskRequest = Schema.Struct({
  prompt: optional(Schema.String),
  /** In place of a prompt: an issue's number or address. */
  issue: optional(Schema.Union(Schema.Int, Schema.String)),
  /** In place of a prompt: a task for each open issue with this label that never had one. */
  label: optional(Schema.String),
  name: optional(Schema.String),
  /** What its work must meet. Its agent and its reviewer are told. */
  criteria: optional(Schema.Array(Schema.String)),
  ...TaskOptions.fields,
})
export type TaskRequest = typeof TaskRequest.Type

/** `waiting` and `review` need a person. `limited` goes on by itself. `merged` and `cancelled` are finished. */
export const TaskState = Schema.Literal(
  "queued",
  "running",
  "waiting",
  "limited",
  "review",
  "merged",
  "failed",
  "cancelled",
)
export type TaskState = typeof TaskState.Type

/** Something that happened to a task: a state that it came into, or a stage such as `reviewed` or `handed back`. */
export const TaskEvent = Schema.Struct({ at: Timestamp, what: Schema.String, detail: Schema.String })
export type TaskEvent = typeof TaskEvent.Type

const OnForge = Schema.Struct({ number: Schema.Int, url: Schema.String })

/** A host or a path that the sandbox kept from a task. The advice is the command that allows it, where that is safe. */
export const Refusal = Schema.Struct({ kind: Schema.Literal("host", "write"), what: Schema.String, advice })
export type Refusal = typeof Refusal.Type

/** A prompt in the backlog, which is done when its work is merged. */
export const Task = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  prompt: Schema.String,
  criteria: optional(Schema.Array(Schema.String)),
  priority: optional(Schema.Int),
  state: TaskState,
  /** More than ten tasks that follow each other in a plan are one entry: `first … last`. */
  after: Names,
  /** Those of `after` that are not merged yet. */
  waitsFor: Names,
  /** Its worker's name, once it has one. */
  worker: NullOr(Schema.String),
  workerId: NullOr(WorkerId),
  /** Its worker's conversation, which outlasts the worker. */
  sessionId: NullOr(Schema.String),
  /** Its worker's branch. */
  branch: NullOr(Schema.String),
  /** In a shared backlog: the machine that took it. */
  machine: NullOr(Schema.String),
  /** That is another machine, on which no run is at work. Only `retry` moves the task. */
  silent: Schema.Boolean,
  attempts: Schema.Int,
  /** The target's commit that holds its work. Null too for a merged task that changed nothing. */
  commit: NullOr(Schema.String),
  /** The target's commit just before, so that `base..commit` is this task's change alone. */
  base: NullOr(Schema.String),
  /** What its agent said of the finished work, and what its reviewer last said. */
  summary: NullOr(Schema.String),
  review: NullOr(Schema.String),
  /** The size of its change, in files and lines. Only `get` and reports give it. */
  changes: optional(Schema.Struct({ files: Schema.Int, added: Schema.Int, removed: Schema.Int })),
  /** What the gate holds its work for. */
  held: Schema.Array(Held),
  /** Whether its agent and its code run contained, and the first 20 things that they were refused. */
  sandbox: Schema.Boolean,
  refused: Schema.Array(Refusal),
  /** The end of what its check wrote when that last failed. */
  output: NullOr(Schema.String),
  /** While it waits to land on this machine: its place from 1, and whether a check is running on it. */
  line: NullOr(Schema.Struct({ place: Schema.Int, checking: Schema.Boolean })),
  /** The first entry and the last 199. */
  timeline: Schema.Array(TaskEvent),
  /** What its workers have cost at list prices, so far. Null if nothing has a price. */
  costUsd: optional(NullOr(Schema.Number)),
  /** The models that it used and that have no price, whose cost is estimated. */
  unpriced: optional(Names),
  /** Why it failed. */
  error: NullOr(Schema.String),
  /** What it is doing or needs, where its state doesn't say enough. */
  detail: NullOr(Schema.String),
  /** What a person can do about its `error` or `detail`. */
  advice,
  /** The one step to take, if it needs a person. */
  next: NullOr(Advice),
  /** For a limited task: when it goes on. */
  resetsAt: NullOr(Timestamp),
  /** The repository's folder or, in a shared backlog, its remote's address. */
  project: Schema.String,
  into: Schema.String,
  /** The one that has it now, which after a fallback is not the one that it was added for. */
  agent: AgentName,
  autoMerge: Schema.Boolean,
  pr: optional(Schema.Boolean),
  stack: optional(Schema.Boolean),
  /** The issue that it came from, and its pull request once it has one. */
  issue: optional(OnForge),
  pullRequest: optional(OnForge),
  check: NullOr(Schema.String),
  createdAt: Timestamp,
  stateSince: Timestamp,
})
export type Task = typeof Task.Type

/** Tasks, in the order that they were added. In a listing, the cancelled ones come last. */
export const TaskList = Schema.Struct({ tasks: Schema.Array(Task) })
export type TaskList = typeof TaskList.Type

/** An item of a task file that gave no task. `waits`: it depends on one that is under way or ruled out for now. */
export const LeftOut = Schema.Struct({
  line: NullOr(Schema.Int),
  text: Schema.String,
  reason: Schema.Literal("done", "under-way", "ruled-out", "waits", "note", "added", "cancelled"),
})
export type LeftOut = typeof LeftOut.Type

/** What came of a task file or, in a dry run, would come of it. */
export const AddedFile = Schema.Struct({
  ...TaskList.fields,
  leftOut: Schema.Array(LeftOut),
  /** Open tasks that were added from this file, and are no longer to do by it. They are left as they are. */
  outdated: Names,
  dryRun: Schema.Boolean,
})
export type AddedFile = typeof AddedFile.Type

/** `done`: nothing more can move. After the others, the workers go on and the next run takes them up. */
const Ended = Schema.Literal("done", "timeout", "stopped", "budget")

/** How a run ended. `reason` says why, if that was early. */
export const RunEnd = Schema.Struct({
  at: Timestamp,
  ended: Schema.Literal(...Ended.literals, "failed"),
  reason: NullOr(Schema.String),
  /** Of its tasks, by state. */
  counts: Schema.Record({ key: Schema.String, value: Schema.Int }),
})
export type RunEnd = typeof RunEnd.Type

/** Tasks, whether a run is at work on this machine, and how the last one there ended. */
export const Backlog = Schema.Struct({ ...TaskList.fields, running: Schema.Boolean, lastRun: NullOr(RunEnd) })
export type Backlog = typeof Backlog.Type

/** How to work through the backlog. */
export const TaskRunRequest = Schema.Struct({
  /** How many tasks run at once. Default: 4. */
  jobs: optional(Schema.Int),
  /** Dollars at list prices. Once this run's tasks have cost that much, it interrupts their turns, and starts none. */
  budget: optional(Schema.Number),
  /** Stay when nothing more can move, and wait for more. */
  follow: optional(Schema.Boolean),
  /** With `follow`: also add a task, with `defaults`, for each issue that has or gets this label. */
  label: optional(Schema.String),
  defaults: optional(TaskOptions),
  /** For a shared backlog: the clone to work in. Default: the current directory. */
  dir: optional(Schema.String),
})
export type TaskRunRequest = typeof TaskRunRequest.Type

/** The tasks that a run had before it, as it left them. */
export const TaskReport = Schema.Struct({
  ...TaskList.fields,
  ended: Ended,
  reason: RunEnd.fields.reason,
})
export type TaskReport = typeof TaskReport.Type

/** A run goes on in the background. `started` is false if one was at work already. */
export const TaskRunStart = Schema.Struct({ started: Schema.Boolean, log: NullOr(Schema.String) })
export type TaskRunStart = typeof TaskRunStart.Type

/** No task has that name or id. */
export class TaskNotFoundError extends Schema.TaggedError<TaskNotFoundError>()("TaskNotFoundError", {
  ref: Schema.String,
  ...failure,
}) {}

/** The task's state rules the action out, so nothing was done. */
export class TaskStateError extends Schema.TaggedError<TaskStateError>()("TaskStateError", failure) {}

/** The backlog can't be read or written. A write that fails so may have been made all the same. */
export class TaskStoreError extends Schema.TaggedError<TaskStoreError>()("TaskStoreError", {
  ...failure,
  /** Waiting may cure it, as with a lock, a lost connection or a full disk. A lasting fault needs a person. */
  isPassing: Schema.Boolean,
}) {}
