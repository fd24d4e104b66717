import { Schema } from "effect"
import { failure } from "../advice.ts"
import { WorkerId } from "../common.ts"

/** A worker's git worktree, and the main repository that it belongs to. */
export const Worktree = Schema.Struct({ path: Schema.String, branch: Schema.String, repo: Schema.String })
export type Worktree = typeof Worktree.Type

/** What became of a worktree when its worker was closed. `branch` is the one that it was last on. */
export const WorktreeRelease = Schema.Struct({
  ...Worktree.fields,
  removed: Schema.Boolean,
  /** There was nothing left to remove. */
  wasGone: Schema.optional(Schema.Boolean),
  /** The work that removing it would have lost. Empty when it was removed. */
  keptBecause: Schema.Array(Schema.String),
  /** Commits on its branch whose changes neither its base, its target nor the main checkout has. */
  commitsAhead: Schema.Number,
})
export type WorktreeRelease = typeof WorktreeRelease.Type

/** A worktree of a repository, or a folder in its `.worktrees` that git doesn't know. */
export const WorktreeStatus = Schema.Struct({
  path: Schema.String,
  name: Schema.String,
  repo: Schema.String,
  /** Null on a detached HEAD. */
  branch: Schema.NullOr(Schema.String),
  commit: Schema.NullOr(Schema.String),
  /** False for an orphan: a folder that git doesn't list. */
  registered: Schema.Boolean,
  /** The worker that it was made for or that works in it; an open one if there are several. */
  worker: Schema.NullOr(Schema.Struct({ id: WorkerId, name: Schema.String, closed: Schema.Boolean })),
  /** It holds work that removing it would lose. */
  dirty: Schema.Boolean,
  commitsAhead: Schema.Number,
  /** Why pruning leaves it. Empty if it is safe to remove. */
  keptBecause: Schema.Array(Schema.String),
})
export type WorktreeStatus = typeof WorktreeStatus.Type

/** Worktrees, each with its worker and the work in it. */
export const WorktreeList = Schema.Struct({ worktrees: Schema.Array(WorktreeStatus) })
export type WorktreeList = typeof WorktreeList.Type

/** The worktrees that were safe to remove, and those that were not. */
export const WorktreePruning = Schema.Struct({
  removed: Schema.Array(WorktreeStatus),
  kept: Schema.Array(WorktreeStatus),
})
export type WorktreePruning = typeof WorktreePruning.Type

/** git is missing or refused, the repository has no commit, or the set-up command failed. */
export class WorktreeError extends Schema.TaggedError<WorktreeError>()("WorktreeError", {
  ...failure,
  /** It may go by itself, as when a remote doesn't answer. */
  isPassing: Schema.optional(Schema.Boolean),
  /** The repository's set-up command failed. */
  isSetUp: Schema.optional(Schema.Boolean),
  /** The spawn's timeout ran out first. The command line exits 124. */
  timedOut: Schema.optional(Schema.Boolean),
}) {}
