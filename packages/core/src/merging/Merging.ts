import type {
  FileStat,
  InvalidInputError,
  MergeProgress,
  MergeRequest,
  MergeResult,
  PullRequest,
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
export type MergingError = LookupError | InvalidInputError | WorkerStateError | WorktreeError

export interface SyncOptions extends SyncRequest {
  /** Calls with one key share their two tries of `fix`: after a kill, the repeat waits for the message that was sent. */
  readonly key?: string
  readonly onProgress?: (progress: MergeProgress) => Effect.Effect<void>
}

export interface MergeOptions extends MergeRequest, SyncOptions {
  /** `check` becomes the worker's own: a later merge that names none runs it, in place of the settings'. */
  readonly keepsCheck?: boolean
  /** Runs after each check, just before the target moves to `commit`. A failure is `blocked`, with its message. */
  readonly guard?: (commit: string) => Effect.Effect<void, { readonly message: string }>
}

export interface PullRequestOptions extends Pick<SyncRequest, "into" | "commit"> {
  readonly draft?: boolean
}

/** Where a worker's work arrived: `commit` is on the branch `into`, and holds all of it. */
export interface Landing {
  readonly into: string
  readonly commit: string
}

/** Carries workers' work to their targets. A kill at any point harms neither a target nor a checkout. */
export class Merging extends Context.Tag("muster/Merging")<
  Merging,
  {
    /**
     * Merges each worker in turn, checks the merged result, moves the target, and closes the worker. Bad input for any
     * of them fails before the first. Safe to repeat: work is merged once, and a repeat gives its commit. That is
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
     * Null unless the worker made commits and its target holds them all, however they got there. After `merge` or
     * `commit`, it answers for the worker's id even when the worker and its branch are gone. It changes nothing.
     */
    readonly landed: (ref: string) => Effect.Effect<Landing | null, MergingError>
    /** By worker id, for each of these that has a worktree and a target. Overlaps are those among them. */
    readonly changes: (
      workers: ReadonlyArray<Worker>,
    ) => Effect.Effect<ReadonlyMap<WorkerId, WorkerChanges>, MergingError>
    /** The files of `Workers.diff`. */
    readonly files: (ref: string) => Effect.Effect<ReadonlyArray<FileStat>, MergingError>
    /** Pushes the worker's branch and opens a pull request through `gh`, or gives the one that is open. */
    readonly pullRequest: (ref: string, options?: PullRequestOptions) => Effect.Effect<PullRequest, MergingError>
  }
>() {}
