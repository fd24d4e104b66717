import { Schema } from "effect"

export const Worktree = Schema.Struct({ path: Schema.String, branch: Schema.String, repo: Schema.String })
export type Worktree = typeof Worktree.Type

/** What became of a worktree when its worker was closed. */
export const WorktreeRelease = Schema.Struct({
  ...Worktree.fields,
  removed: Schema.Boolean,
  /** The work that removing it would have lost. Empty when it was removed. */
  keptBecause: Schema.Array(Schema.String),
  commitsAhead: Schema.Number,
})
export type WorktreeRelease = typeof WorktreeRelease.Type

export class WorktreeError extends Schema.TaggedError<WorktreeError>()("WorktreeError", {
  message: Schema.String,
}) {}
