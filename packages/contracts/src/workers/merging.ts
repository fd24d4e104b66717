import { Schema } from "effect"
import { advice } from "../advice.ts"

const optional = Schema.optional
const Paths = Schema.Array(Schema.String)

/** `merge` keeps the commits, under a merge commit if the target has moved. `squash` makes one. `rebase` replays them. */
export const MergeStrategy = Schema.Literal("merge", "squash", "rebase")
export type MergeStrategy = typeof MergeStrategy.Type

/** How to bring the target into a worker's branch. */
export const SyncRequest = Schema.Struct({
  /** The target. Default: the branch that was checked out where the worker was spawned. */
  into: optional(Schema.String),
  /** First commit what the worker left uncommitted. */
  commit: optional(Schema.Boolean),
  /** Go on though the work seems to hold a secret. */
  allowSecrets: optional(Schema.Boolean),
  /** Hand a conflict or a failed check back to the worker, wait for its turn and try again, twice at most. */
  fix: optional(Schema.Boolean),
})
export type SyncRequest = typeof SyncRequest.Type

/** How to bring a worker's branch into the target. */
export const MergeRequest = Schema.Struct({
  ...SyncRequest.fields,
  /** Default: `merge`. */
  strategy: optional(MergeStrategy),
  /** A shell command that must pass on the merged result. Default: `worktrees.check`. An empty one checks nothing. */
  check: optional(Schema.String),
  /** Leave the worker open, with its worktree and branch. */
  keep: optional(Schema.Boolean),
  /** The target is the remote's branch. */
  push: optional(Schema.Boolean),
})
export type MergeRequest = typeof MergeRequest.Type

/** `nothing`: there was no work to bring over. After the last three, the target is as it was. */
export const MergeStatus = Schema.Literal("merged", "nothing", "conflict", "check-failed", "blocked")
export type MergeStatus = typeof MergeStatus.Type

/** How one worker's merge or sync ended. */
export const MergeResult = Schema.Struct({
  /** The worker's name. */
  worker: Schema.String,
  status: MergeStatus,
  into: Schema.String,
  /** The commit of the target that holds the work. For a sync: the commit that the worker's branch is at. */
  commit: Schema.NullOr(Schema.String),
  /** The commit of the target just before the work, so that `base..commit` is this worker's alone. */
  base: Schema.NullOr(Schema.String),
  /**
   * What the status leaves open. `blocked`: by a git `hook`, a `secret`, the state of its `worktree`, or as it was
   * `withdrawn` from the line. `check-failed`: the target is `red` by itself, or fails its `setup`.
   * `merged`: the check was `flaky`.
   */
  because: optional(Schema.Literal("hook", "secret", "worktree", "withdrawn", "red", "setup", "flaky")),
  conflicts: Paths,
  /** The last 64 KB of the check's output, if one ran. */
  output: Schema.NullOr(Schema.String),
  /** Why it was not merged. After a merge: what could not be tidied away, if anything. */
  reason: Schema.NullOr(Schema.String),
  advice,
})
export type MergeResult = typeof MergeResult.Type

/** One result for each worker, in the order that they were named. */
export const MergeReport = Schema.Struct({ merges: Schema.Array(MergeResult) })
export type MergeReport = typeof MergeReport.Type

/** A step that has begun, in words; or with `output`, more of what the check has written. */
export const MergeProgress = Schema.Struct({
  worker: Schema.String,
  step: Schema.Literal("waiting", "building", "checking", "output", "fixing", "closing"),
  text: Schema.String,
})
export type MergeProgress = typeof MergeProgress.Type

/** A worker's work, committed or not, beside its target. */
export const WorkerChanges = Schema.Struct({
  into: Schema.String,
  files: Schema.Int,
  /** Lines. */
  added: Schema.Int,
  removed: Schema.Int,
  /** Commits that the target lacks, and commits of the target that the worker lacks. */
  ahead: Schema.Int,
  behind: Schema.Int,
  /** Some of it is not committed. */
  dirty: Schema.Boolean,
  /** The files in which it conflicts with the target. */
  conflicts: Paths,
  /** The other open workers that change one of its files. */
  overlaps: Schema.Array(Schema.String),
})
export type WorkerChanges = typeof WorkerChanges.Type

/** The lines that a worker added to one file and removed from it. Both are null for a binary file. */
export const FileStat = Schema.Struct({
  path: Schema.String,
  added: Schema.NullOr(Schema.Int),
  removed: Schema.NullOr(Schema.Int),
})
export type FileStat = typeof FileStat.Type

/** How to open a pull request. */
export const PullRequestOptions = Schema.Struct({ ...SyncRequest.omit("fix").fields, draft: optional(Schema.Boolean) })
export type PullRequestOptions = typeof PullRequestOptions.Type

/** The pull request for a worker's branch. `created` is false if it was open already. */
export const PullRequest = Schema.Struct({ url: Schema.String, created: Schema.Boolean })
export type PullRequest = typeof PullRequest.Type
