import type {
  Advice,
  FileError,
  FileStat,
  Held,
  MergeProgress,
  MergeResult,
  MergeStrategy,
  ProcessError,
  SettingsError,
  WorktreeError,
} from "@muster/contracts"
import { Context, Data, type Effect, type Scope } from "effect"
import type { Addition, ChangedFile } from "../gate/Gatekeeper.ts"
import type { BasedWorktree } from "../worktrees/Worktrees.ts"

export type GitFailure = WorktreeError | FileError | ProcessError | SettingsError
type Git<A, E = never, R = never> = Effect.Effect<A, GitFailure | E, R>

/** Something that a person or the agent can put right stands in the way, and nothing was changed. */
export class Blocked extends Data.TaggedError("Blocked")<{
  readonly message: string
  readonly advice?: ReadonlyArray<Advice>
  readonly because?: MergeResult["because"]
  readonly held?: Held
}> {}

/** The branch that work is for. With `push`, it is the remote's branch of that name. */
export interface Target {
  readonly into: string
  readonly push: boolean
  /** Default: the branch's own remote, or else `origin` or the only one. */
  readonly remote?: string | undefined
  /** A commit that stands in for the branch, so that work is measured from there. It can't be moved. */
  readonly at?: string | undefined
}

export interface Landing {
  /** The work was contained. No hook runs in the person's checkout, where it would run that work with their rights. */
  readonly sandbox?: boolean
}

/** A directory in a repository. */
export interface Place {
  /** The repository's folder or, for a shared backlog, its remote's address. */
  readonly project: string
  /** The top of the checkout, and the way from there to the directory. */
  readonly top: string
  readonly within: string
  /** The branch that is checked out there. */
  readonly branch: string | undefined
}

export interface Commit {
  readonly id: string
  readonly parents: ReadonlyArray<string>
}

export interface CommitMessage {
  readonly text: string
  readonly isMerge: boolean
}

export interface Blueprint {
  readonly onto: string
  /** What `tip` has beyond this is taken: `onto` itself, or a graft that leaves commits of others out. */
  readonly since: string
  readonly tip: string
  readonly strategy: MergeStrategy
  /** The messages of the commit that `merge` may make, and of one that stands for several. */
  readonly messages: { readonly merge: string; readonly squash: string }
}

export interface CheckResult {
  /** Why it did not pass. */
  readonly failure: string | undefined
  /** Of the command that failed. One that ran out of time has no code. */
  readonly exit?: { readonly of: string; readonly code: number | undefined }
  readonly output: string
  /** The tracked files that it changed. */
  readonly edited: ReadonlyArray<string>
}

export type Report = (step: MergeProgress["step"], text: string) => Effect.Effect<void>

/** What isn't saved yet: a set-up in place of the settings', and more ignored files and folders to copy. */
export interface Furnishing {
  readonly setup: ReadonlyArray<string>
  readonly include: ReadonlyArray<string>
}

/** A worktree in which merged results are built, and then one of them is checked. */
export interface Scratch {
  readonly build: (plan: Blueprint) => Git<string | { readonly conflicts: ReadonlyArray<string> }, Blocked>
  readonly check: (
    commit: string,
    commands: ReadonlyArray<string>,
    port: number,
    report: Report,
    furnishing?: Furnishing,
  ) => Git<CheckResult>
}

/** A repository's commits, and its targets. Where a commit is only read, a tree of `trial` will do as well. */
export interface Repo {
  readonly root: string
  /** The branch of the main checkout. */
  readonly defaultTarget: Git<string | undefined>
  /** Where the target is. A remote's is fetched, or else as it was last fetched. Undefined: no such branch. */
  readonly tipOf: (target: Target, options?: { readonly fetch: boolean }) => Git<string | undefined>
  /** Each commit that these branches are at or are known to have been at, here or on a remote. */
  readonly formerTips: (branches: ReadonlyArray<string>) => Git<ReadonlyArray<string>>
  /** Children first. Commits that the repository lacks are passed over. */
  readonly history: (tips: ReadonlyArray<string>, except: ReadonlyArray<string>) => Git<ReadonlyArray<Commit>>
  /** The whole messages of those commits, oldest first. */
  readonly messages: (tip: string, except: ReadonlyArray<string>) => Git<ReadonlyArray<CommitMessage>>
  readonly contains: (newer: string, older: string) => Git<boolean>
  /** Those of the commits that `onto` doesn't contain, known or not. */
  readonly lacks: (onto: string, commits: ReadonlyArray<string>) => Git<ReadonlyArray<string>>
  readonly mergeBase: (one: string, other: string) => Git<string | undefined>
  /** The commit by which `onto` got all the changes of `tip`, as they are or as a copy. */
  readonly holderOf: (tip: string, onto: string) => Git<string | undefined>
  /** The commit that a revision such as `ID~2` names, if the repository has it. */
  readonly commitOf: (revision: string) => Git<string | undefined>
  /** Equal for commits with equal files. */
  readonly treeOf: (commit: string) => Git<string>
  /** What a merge would give, with no checkout. */
  readonly trial: (
    ours: string,
    theirs: string,
  ) => Git<{ readonly tree: string; readonly conflicts: ReadonlyArray<string> }>
  /** A commit on no branch, with the files of `tree` but for `edits`: each a text, or as another commit has it. */
  readonly graft: (
    tree: string,
    parents: ReadonlyArray<string>,
    edits?: ReadonlyMap<string, { readonly text: string } | { readonly from: string }>,
  ) => Git<string>
  /** A commit on no branch that is to be published, by the user and signed as theirs are. No hook runs. */
  readonly commit: (tree: string, parents: ReadonlyArray<string>, message: string) => Git<string>
  readonly changes: (from: string, to: string) => Git<ReadonlyArray<ChangedFile>>
  readonly patch: (from: string, to: string) => Git<string>
  readonly textAt: (commit: string, path: string) => Git<string | undefined>
  /** Whether any file of the commit has this text. */
  readonly mentions: (commit: string, text: string) => Git<boolean>
  /** What each commit of `history` adds, and its message. */
  readonly additions: (tip: string, except: ReadonlyArray<string>) => Git<ReadonlyArray<Addition>>
  /** The given check, or else those of the settings. */
  readonly checksFor: (given: string | undefined) => Git<ReadonlyArray<string>>
  /** It goes with the scope, and so does all that was started in it. `sandbox` defaults to the setting. */
  readonly scratch: (commit: string, sandbox?: boolean) => Git<Scratch, never, Scope.Scope>
  /** Excludes other moves of a target until the scope closes. First waits for one that a kill left running. */
  readonly lock: Git<void, never, Scope.Scope>
  /** Moves the target forward. False, with nothing done, if it is no longer at `from`. Needs the lock. */
  readonly advance: (target: Target, from: string, to: string, landing?: Landing) => Git<boolean, Blocked>
  /** Fast-forwards the local branch, if there is one, to a commit of the remote's. Needs the lock. */
  readonly catchUp: (into: string, commit: string, landing?: Landing) => Git<void, Blocked>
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

/** Git, for one worker's branch. */
export interface Branch {
  readonly repo: Repo
  /** Excludes other changes to the worktree until the scope closes. First waits for a git that a kill left running. */
  readonly lock: (onWait: Effect.Effect<void>) => Git<void, never, Scope.Scope>
  readonly read: Git<Work>
  /** Each commit that the branch has been at, newest first, and whether it was made there or only taken in. */
  readonly moves: (branch: string) => Git<ReadonlyArray<{ readonly commit: string; readonly isMade: boolean }>>
  /** The files to which `tip` adds conflict markers, since it left `onto`. */
  readonly markersIn: (tip: string, onto: string) => Git<ReadonlyArray<string>>
  /** The submodules that have moved between the two, to a commit that their remotes lack. */
  readonly unpublished: (from: string, to: string) => Git<ReadonlyArray<string>>
  /** The person's own ignored files that are copied into worktrees. */
  readonly copied: Git<ReadonlyArray<{ readonly path: string; readonly text: string }>>
  /** What `commit` would make, on no branch and with no hook run. */
  readonly snapshot: (message: string) => Git<Commit, Blocked>
  /** Commits all that is uncommitted. An unfinished merge keeps its own subject. */
  readonly commit: (message: string) => Git<void, Blocked>
  /** Merges a commit into the worktree, and gives the conflicts. They stay in its files only with `leaveConflicts`. */
  readonly takeIn: (
    commit: string,
    options: { readonly message: string; readonly leaveConflicts: boolean },
  ) => Git<ReadonlyArray<string>, Blocked>
  /** Deletes the branch if muster made it and it is still at `tip`. */
  readonly remove: (branch: string, tip: string) => Git<void>
  /** The branches of a remote, as they are now, and the one among them that the person named for this work. */
  readonly remoteBranches: (
    remote: string,
  ) => Git<{ readonly tips: ReadonlyMap<string, string>; readonly named: string | undefined }>
  /** Sets a branch of a remote, only if that is still at `from`, or without `from` isn't there. */
  readonly push: (remote: string, name: string, from: string | undefined, commit: string) => Git<void, Blocked>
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

/** What merging and the backlog need of version control. A remote that doesn't answer is a passing `WorktreeError`. */
export class Branches extends Context.Tag("muster/Branches")<
  Branches,
  {
    /** Undefined for a shared backlog if the repository has no remote. */
    readonly locate: (dir: string, isShared: boolean) => Git<Place | undefined>
    readonly repo: (dir: string) => Git<Repo>
    readonly open: (worktree: BasedWorktree) => Git<Branch>
    /** Differs whenever the branch may have moved, here or as fetched. It runs no program. */
    readonly stamp: (dir: string, branch: string) => Git<string>
    /** One for each, and undefined for one that is gone or has no target. It writes to no checkout. */
    readonly compare: (worktrees: ReadonlyArray<BasedWorktree>) => Git<ReadonlyArray<Comparison | undefined>>
    readonly filesOf: (patch: string) => Git<ReadonlyArray<FileStat>>
  }
>() {}
