import { Schema } from "effect"
import { Timestamp } from "../common.ts"
import { FileStat } from "../workers/merging.ts"
import { Backlog, TaskRequest } from "./task.ts"

const { NullOr, optional } = Schema

/** What to change in a task. What is left out stays as it is, and `after` takes the place of all that it came after. */
export const TaskEdit = TaskRequest.omit("issue", "label")
export type TaskEdit = typeof TaskEdit.Type

/** The open tasks, and those that finished `since`, each with the size of its change. */
export const BacklogReport = Schema.Struct({
  ...Backlog.fields,
  since: NullOr(Timestamp),
  /** By a task's id: what it comes after. Each entry stands for the tasks whose ids lie from the first to the last. */
  order: Schema.Record({ key: Schema.String, value: Schema.Array(Schema.Tuple(Schema.String, Schema.String)) }),
})
export type BacklogReport = typeof BacklogReport.Type

/** All that a task has changed, as a unified diff and by file. */
export const TaskDiff = Schema.Struct({
  diff: Schema.String,
  files: Schema.Array(FileStat),
  /** It is only the last commit of a task that 0.2.0 merged, which noted no first. */
  isPartial: optional(Schema.Boolean),
})
export type TaskDiff = typeof TaskDiff.Type

/** How to take a merged task off its target. */
export const TaskRevertRequest = Schema.Struct({
  /** Also the merged tasks that come after it, in the same commit. */
  withLater: optional(Schema.Boolean),
  /** Must pass on the target without the work. Default: the task's own check. An empty one checks nothing. */
  check: optional(Schema.String),
})
export type TaskRevertRequest = typeof TaskRevertRequest.Type

/** A task file that an agent has written, and that `addFile` would take. */
export const TaskPlan = Schema.Struct({
  text: Schema.String,
  /** The names of its tasks. */
  names: Schema.Array(Schema.String),
  costUsd: NullOr(Schema.Number),
})
export type TaskPlan = typeof TaskPlan.Type
