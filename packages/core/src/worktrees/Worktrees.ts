import type {
  DiffOptions,
  Worktree,
  WorktreeError,
  WorktreePruning,
  WorktreeRelease,
  WorktreeStatus,
} from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { GitCheckout } from "../sandbox/checkout.ts"

/** A worktree and the commit that it was cut from. */
export interface BasedWorktree extends Worktree {
  readonly base: string | null
  /** The branch that its work is for: the one checked out where it was made. Default: the main checkout's. */
  readonly target?: string
  /** The commit of the target that it began from. Unknown where a base was named. */
  readonly start?: string
  /** All that runs on its files is contained. */
  readonly sandbox?: boolean
  /** Another checkout that the agent has moved into by itself. Its work there is part of the diff. */
  readonly entered?: string
}

export interface CreateWorktree {
  /** Anywhere in the repository. */
  readonly dir: string
  readonly name: string
  /** Default: the name. One that is taken gets a suffix. */
  readonly branch?: string
  /** Default: the commit checked out at `dir`, or the target's. */
  readonly base?: string
  /** The branch that its work is for. Default: the one checked out at `dir`. */
  readonly target?: string
  /** An existing branch to go on with, in place of `branch` and `base`. */
  readonly checkout?: string
  /** Contains all that runs on its files: its set-up and teardown, and git with its hooks and filters. */
  readonly sandbox?: boolean
  /** For `MUSTER_PORT` in the repository's commands. */
  readonly port?: number
  /** Default: `REPO/.worktrees/NAME`, or one in `worktrees.folder` if that is set. */
  readonly path?: string
  /** Keeps the default path out of the checkout, whether or not `worktrees.folder` is set. */
  readonly outside?: boolean
  /** Marks the set-up command's processes as this worker's, and keeps `prune` off the worktree while it is open. */
  readonly workerId?: string
  /** Runs once the path and branch are chosen and before either is made, so that the caller can write them down. */
  readonly onPlanned?: (worktree: BasedWorktree) => Effect.Effect<void>
}

export interface CreatedWorktree {
  readonly worktree: BasedWorktree
  /** The place in the worktree that matches `dir`. */
  readonly cwd: string
  readonly warnings: ReadonlyArray<string>
}

export interface ReleaseOptions {
  readonly discard?: boolean
  readonly dropEmptyBranch?: boolean
}

/** Any checkout. With no base it is compared with its HEAD. */
export type DiffTarget = Pick<BasedWorktree, "path" | "base" | "target" | "entered"> & Partial<Worktree>

export interface PruneOptions {
  /** Only folders that git doesn't list. */
  readonly orphansOnly?: boolean
}

/** A worktree whose files are there, but that git no longer finds or knows. */
export interface DisconnectedWorktree {
  readonly repo: string
  /** Where git has it on record. */
  readonly recordedPath: string
  /** Where it is. It differs after its repository was moved. */
  readonly path: string
}

/** Git worktrees that outlive the process that made them. No work is deleted without `discard`. */
export class Worktrees extends Context.Tag("muster/Worktrees")<
  Worktrees,
  {
    /** Whether `dir` is in a git repository. */
    readonly isRepository: (dir: string) => Effect.Effect<boolean, WorktreeError>
    /** Safe to call many times at once. A failure leaves nothing behind. */
    readonly create: (request: CreateWorktree) => Effect.Effect<CreatedWorktree, WorktreeError>
    /** Makes a removed worktree again from its branch. One that is there stays as it is. */
    readonly restore: (worktree: BasedWorktree, workerId?: string, port?: number) => Effect.Effect<void, WorktreeError>
    /**
     * Removes the worktree unless that would lose work. One that is missing or half made counts as removed.
     * Its branch stays, unless `dropEmptyBranch` and it has no commits.
     */
    readonly release: (
      worktree: BasedWorktree,
      options?: ReleaseOptions,
    ) => Effect.Effect<WorktreeRelease, WorktreeError>
    /**
     * A unified diff against the base: committed, uncommitted and untracked. Writes nothing to the index.
     * Commits that its target, the target's upstream or the main checkout has too are left out.
     * For a worktree that has been removed, given its `repo` and `branch`: what the branch holds.
     */
    readonly diff: (worktree: DiffTarget, options?: DiffOptions) => Effect.Effect<string, WorktreeError>
    /**
     * The worktrees that muster made and all else in their folders, for the repository that holds `dir`.
     * Without `dir`: for the current directory's repository and that of each known worker.
     */
    readonly list: (dir?: string) => Effect.Effect<ReadonlyArray<WorktreeStatus>, WorktreeError>
    /**
     * Removes those of `list` that muster made, that hold no work and that no open worker uses, and orphans that hold
     * no file. Every branch stays.
     */
    readonly prune: (dir?: string, options?: PruneOptions) => Effect.Effect<WorktreePruning, WorktreeError>
    /** In the repositories that `list` covers: muster's worktrees whose repository moved, or that lost their `.git` file. */
    readonly disconnected: Effect.Effect<ReadonlyArray<DisconnectedWorktree>, WorktreeError>
    /** Links one of those to its repository again. Its files and index stay as they are. */
    readonly reconnect: (worktree: DisconnectedWorktree) => Effect.Effect<void, WorktreeError>
    /** The branch that it is on now, unless it is detached or gone. Cheap enough for every look at a worker. */
    readonly currentBranch: (worktree: Worktree) => Effect.Effect<string | undefined, WorktreeError>
    /** The git folders of a worktree that was made with `sandbox`. Fails for any other, and if its link is broken. */
    readonly contained: (path: string) => Effect.Effect<GitCheckout, WorktreeError>
    /** If `dir` is in one of muster's worktrees: the git folders that a commit there writes to. Not hooks, nor config. */
    readonly commitFolders: (dir: string) => Effect.Effect<ReadonlyArray<string>, WorktreeError>
  }
>() {}
