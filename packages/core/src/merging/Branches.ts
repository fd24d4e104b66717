import type { FileStat, MergeProgress, MergeStrategy, PullRequest, WorktreeError } from "@muster/contracts"
import { Context, type Effect, type Scope } from "effect"
import type { BasedWorktree } from "../worktrees/Worktrees.ts"

type Step<A, R = never> = Effect.Effect<A, WorktreeError, R>

/** The branch that work is for. With `push`, it is the remote's branch of that name. */
export interface Target {
  readonly into: string
  readonly push: boolean
}

/** A worker's branch and worktree, as they are now. */
export interface Work {
  /** Undefined on a detached HEAD. */
  readonly branch: string | undefined
  /** Undefined once the branch is gone. */
  readonly tip: string | undefined
  readonly hasWorktree: boolean
  readonly uncommitted: ReadonlyArray<string>
  /** `merge`, `rebase` or the like, if one was begun in it. */
  readonly unfinished: string | undefined
  /** Uncommitted files that hold conflict markers, or that conflicted and weren't touched since. */
  readonly unresolved: ReadonlyArray<string>
}

export interface Blueprint {
  readonly onto: string
  readonly tip: string
  readonly strategy: MergeStrategy
  /** The messages of the commit that `merge` may make, and of one that stands for several. */
  readonly messages: { readonly merge: string; readonly squash: string }
}

export interface CheckResult {
  /** Why it did not pass. */
  readonly failure: string | undefined
  readonly output: string
}

export type Report = (step: MergeProgress["step"], text: string) => Effect.Effect<void>

/** A merged result, checked out in a scratch worktree. */
export interface Candidate {
  readonly commit: string
  /** Runs the command or else the repository's own. Undefined if there is none. */
  readonly check: (command: string | undefined, report: Report) => Step<CheckResult | undefined>
  /** Moves the target here, never by force. False, with nothing done, if it is no longer where this was built. */
  readonly advance: (target: Target) => Step<boolean>
}

/** Git, for one worker's branch. A refusal by git or by a hook is a `WorktreeError`, and changes nothing. */
export interface Branch {
  /** The branch of the main checkout. */
  readonly defaultTarget: Step<string | undefined>
  /** Excludes other merges until the scope closes. First ends, or waits for, what a killed one left running. */
  readonly lock: (what: "worktree" | "repository", onWait: Effect.Effect<void>) => Step<void, Scope.Scope>
  readonly read: Step<Work>
  /** Where the target is. A remote's is fetched, or else as it was last fetched. Undefined: no such branch. */
  readonly tipOf: (target: Target, options?: { readonly fetch: boolean }) => Step<string | undefined>
  readonly contains: (newer: string, older: string) => Step<boolean>
  /** The commit by which `onto` got all the changes of `tip`, as they are or as a copy. */
  readonly holderOf: (tip: string, onto: string) => Step<string | undefined>
  /** The files to which `tip` adds conflict markers, since it left `onto`. */
  readonly markersIn: (tip: string, onto: string) => Step<ReadonlyArray<string>>
  /** Commits all that is uncommitted. An unfinished merge keeps its own message. */
  readonly commit: (message: string) => Step<void>
  /** Merges a commit into the worktree, and gives the conflicts. They stay in its files only with `leaveConflicts`. */
  readonly takeIn: (
    commit: string,
    options: { readonly message: string; readonly leaveConflicts: boolean },
  ) => Step<ReadonlyArray<string>>
  /** Needs the repository's lock. The scratch worktree goes with the scope. */
  readonly build: (plan: Blueprint) => Step<Candidate | { readonly conflicts: ReadonlyArray<string> }, Scope.Scope>
  /** Fast-forwards the local branch, if there is one, to a commit that was pushed. */
  readonly catchUp: (into: string, commit: string) => Step<void>
  /** Deletes the branch if muster made it and it is still at `tip`. */
  readonly remove: (branch: string, tip: string) => Step<void>
  readonly pullRequest: (request: {
    readonly branch: string
    readonly into: string
    readonly title: string
    readonly draft: boolean
  }) => Step<PullRequest>
}

/** A worktree's work, committed or not, beside its target. */
export interface Comparison {
  readonly into: string
  readonly files: ReadonlyArray<FileStat>
  readonly ahead: number
  readonly behind: number
  readonly dirty: boolean
  readonly conflicts: ReadonlyArray<string>
}

/** What `Merging` needs of version control. */
export class Branches extends Context.Tag("muster/Branches")<
  Branches,
  {
    readonly open: (worktree: BasedWorktree) => Step<Branch>
    /** One for each, and undefined for one that is gone or has no target. It writes to no checkout. */
    readonly compare: (worktrees: ReadonlyArray<BasedWorktree>) => Step<ReadonlyArray<Comparison | undefined>>
    readonly filesOf: (patch: string) => Step<ReadonlyArray<FileStat>>
  }
>() {}
