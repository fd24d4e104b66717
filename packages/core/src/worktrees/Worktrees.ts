import type { Worktree, WorktreeError, WorktreeRelease } from "@muster/contracts"
import { Context, type Effect } from "effect"

/** A worktree and the commit that it was cut from. */
export interface BasedWorktree extends Worktree {
  readonly base: string | null
}

export interface CreateWorktree {
  /** Anywhere in the repository. */
  readonly dir: string
  readonly name: string
  /** Default: the name. One that is taken gets a suffix. */
  readonly branch?: string
  /** Default: the commit checked out at `dir`. */
  readonly base?: string
  /** Default: `REPO/.worktrees/NAME`. */
  readonly path?: string
  /** Marks the set-up command's processes as this worker's. */
  readonly workerId?: string
}

export interface CreatedWorktree {
  readonly worktree: BasedWorktree
  /** The place in the worktree that matches `dir`. */
  readonly cwd: string
  readonly warnings: ReadonlyArray<string>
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
    readonly restore: (worktree: BasedWorktree) => Effect.Effect<void, WorktreeError>
    /** Removes the worktree unless that would lose work. Its branch stays, unless `dropEmptyBranch` and it has no commits. */
    readonly release: (
      worktree: BasedWorktree,
      options?: { readonly discard?: boolean; readonly dropEmptyBranch?: boolean },
    ) => Effect.Effect<WorktreeRelease, WorktreeError>
    /** A unified diff against the base: committed, uncommitted and untracked. Writes nothing to the index. */
    readonly diff: (worktree: Pick<BasedWorktree, "path" | "base">) => Effect.Effect<string, WorktreeError>
  }
>() {}
