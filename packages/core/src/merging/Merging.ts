import type {
  DiffOptions,
  FileStat,
  ForgeError,
  InvalidInputError,
  MergeProgress,
  MergeRequest,
  MergeResult,
  PullRequest,
  PullRequestOptions,
  SyncRequest,
  Worker,
  WorkerChanges,
  WorkerId,
  WorkerStateError,
  WorktreeError,
} from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { LookupError } from "../workers/Workers.ts"

/** Bad input, or a machine that let muster down. A conflict or a failed check is a result, not an error. */
export type MergingError = LookupError | InvalidInputError | WorkerStateError | WorktreeError | ForgeError

export interface SyncOptions extends SyncRequest {
  /** Calls with one key share their two tries of `fix`: after a kill, the repeat waits for the message that was sent. */
  readonly key?: string
  readonly onProgress?: (progress: MergeProgress) => Effect.Effect<void>
}

/** How to merge a worker's branch. */
export interface MergeOptions extends MergeRequest, SyncOptions {
  /** Runs once it has passed, just before it lands as `base..commit`. A failure is `blocked`, with its message. */
  readonly guard?: (commit: string, base: string) => Effect.Effect<void, { readonly message: string }>
}

export type { PullRequestOptions }

/** Where a worker's work arrived: `base..commit` on the branch `into` is all of it. */
export interface Landing {
  readonly into: string
  readonly commit: string
  readonly base: string | null
}

/** Carries workers' work to their targets. A kill at any point harms neither a target nor a checkout. */
export class Merging extends Context.Tag("muster/Merging")<
  Merging,
  {
    /**
     * Puts each worker's own change in its target's line, where it is checked and landed, and closes the worker. Bad
     * input for any of them fails before the first. Safe to repeat: work is merged once, and a repeat gives its commit. That is
     * `merged` if the first call was cut short or had the same key, and otherwise `nothing`.
     */
    readonly merge: (
      refs: ReadonlyArray<string>,
      options?: MergeOptions,
    ) => Effect.Effect<ReadonlyArray<MergeResult>, MergingError>
    /** Merges the target into each worker's branch. Without `fix`, a conflict leaves the worktree as it was. */
    readonly sync: (
      refs: ReadonlyArray<string>,
      options?: SyncOptions,
    ) => Effect.Effect<ReadonlyArray<MergeResult>, MergingError>
    /** Commits what a worker that isn't busy left uncommitted. Gives its branch's commit; null if that holds no work. */
    readonly commit: (ref: string) => Effect.Effect<string | null, MergingError>
    /**
     * Null unless the worker has a change of its own and its target holds all of it, however it got there. After `merge` or
     * `commit`, it answers for the worker's id even when the worker and its branch are gone. It changes nothing.
     */
    readonly landed: (ref: string) => Effect.Effect<Landing | null, MergingError>
    /** By worker id, for each of these that has a worktree and a target. Overlaps are those among them. */
    readonly changes: (
      workers: ReadonlyArray<Worker>,
    ) => Effect.Effect<ReadonlyMap<WorkerId, WorkerChanges>, MergingError>
    /** As `Workers.diff`, but for a worker that its merge has closed: all that it brought to its target. */
    readonly diff: (ref: string, options?: DiffOptions) => Effect.Effect<string, MergingError>
    /** The files of `diff`. */
    readonly files: (ref: string) => Effect.Effect<ReadonlyArray<FileStat>, MergingError>
    /** Pushes the worker's branch and opens a pull request on its forge, or gives the one that is open. */
    readonly pullRequest: (ref: string, options?: PullRequestOptions) => Effect.Effect<PullRequest, MergingError>
  }
>() {}
