import type { ForgeError, MergeStrategy } from "@muster/contracts"
import { Context, Duration, type Effect } from "effect"

export type ForgeCall<A> = Effect.Effect<A, ForgeError>

/** One `labelled`, `issues` and `pullRequests` at this pace keep 50 of each under 1,000 of GitHub's points an hour. */
export const FORGE_POLL_INTERVAL = Duration.seconds(60)

export interface ForgeComment {
  /** Stays the same when the comment is edited. */
  readonly id: string
  readonly author: string
  readonly body: string
}

export interface Feedback extends ForgeComment {
  readonly requestsChanges: boolean
  readonly file: string | null
  readonly line: number | null
}

/** What people who can write to the repository said, oldest first. Never a comment of muster's. */
export interface Discussion<A> {
  readonly comments: ReadonlyArray<A>
  /** How many did not fit into 100 KB. The newest are kept. */
  readonly leftOut: number
  /** Whose comments are missing because the token can't see whether they can write. */
  readonly unverified: ReadonlyArray<string>
}

export interface Dependency {
  readonly url: string
  /** Null unless it is an issue of this repository. */
  readonly number: number | null
  readonly isOpen: boolean
}

/** An issue with its comments. */
export interface Issue extends Discussion<ForgeComment> {
  readonly number: number
  readonly url: string
  /** `missing`: deleted, moved, never there, or a pull request. */
  readonly state: "open" | "closed" | "missing"
  /** What an agent may be given, or why there is nothing. */
  readonly text: { readonly title: string; readonly body: string } | { readonly refusal: string }
  /** What blocks it, and its sub-issues. */
  readonly dependencies: ReadonlyArray<Dependency>
}

export type CheckState = "pending" | "failed" | "passed"

export interface Job {
  readonly name: string
  /** What the check said of itself, in a line. */
  readonly summary: string
  /** By which the forge finds its log. Null if it keeps none. */
  readonly logId: string | null
}

export interface FailedJob extends Job {
  /** The same job on the newest commit of the pull request's base. */
  readonly onTarget: CheckState | "absent"
}

/**
 * What keeps an open pull request from being merged.
 * - `behind`: the rules want it up to date with its base.
 * - `checks`: one is pending or failed. A failure that no rule requires and that the base shares doesn't count.
 * - `changes`: a request for changes stands, until its author takes it back.
 * - `dequeued`: it was taken out of the forge's queue, and nothing was pushed since.
 * - `rules`: the forge would refuse for a reason that is none of the others.
 * - `unknown`: the forge is still working it out.
 */
export type Obstacle =
  "conflict" | "behind" | "checks" | "changes" | "approval" | "draft" | "dequeued" | "rules" | "unknown"

/** Its comments are reviews, the lines of unresolved threads, and remarks on the whole. */
export interface PullRequestState extends Discussion<Feedback> {
  readonly number: number
  readonly url: string
  readonly state: "open" | "queued" | "merged" | "closed"
  /** The commit that everything else here is about. It can lag a push by some seconds. */
  readonly head: string
  readonly base: string
  readonly mergeCommit: string | null
  /** `none`: there is none, and none is required or expected. `failed` comes before `pending`. */
  readonly checks: CheckState | "none"
  readonly failures: ReadonlyArray<FailedJob>
  /** With none, `merge` will try. With `approval` alone, only a person is missing. */
  readonly obstacles: ReadonlyArray<Obstacle>
}

export interface Description {
  readonly base: string
  readonly body: string
  /** The issue that its merge closes, where the base is the default branch. */
  readonly closes?: number
  /** By this it is found again even if it was merged, closed or given another base meanwhile. */
  readonly key?: string
}

export interface Proposal extends Description {
  /** Already pushed to `remotes.push`. */
  readonly branch: string
  readonly title: string
  readonly draft?: boolean
}

export interface ForgeMerge {
  /** The commit that was checked. No other is merged. */
  readonly head: string
  /** Default: the first of merge, squash and rebase that the repository allows. A queue has its own. */
  readonly strategy?: MergeStrategy
  /** For the commit that the forge makes. */
  readonly message?: string
}

/** One repository on its forge. Every write is safe to repeat, and all text is made `inert` on its way out. */
export interface HostedRepository {
  readonly url: string
  /** The git remotes to fetch targets from and to push branches to. They differ in a fork. */
  readonly remotes: { readonly base: string; readonly push: string }
  /** One for each number, `#number` or address. On a stranger's, any label by someone who can write vouches for it. */
  readonly issues: (refs: ReadonlyArray<number | string>) => ForgeCall<ReadonlyArray<Issue>>
  /** The open issues with this label, oldest first. No other label vouches for a stranger's. */
  readonly labelled: (label: string, except?: ReadonlyArray<number>) => ForgeCall<ReadonlyArray<Issue>>
  /** Keeps one comment on the issue. It costs nothing if that had this text when it was last read or written. */
  readonly setStatus: (issue: number, text: string) => ForgeCall<void>
  /** Closes it for work that is merged into this branch, if that is the default one. A forge that is cut off in a merge fails to. */
  readonly closeIssue: (issue: number, into: string) => ForgeCall<void>
  /** Finds the one with this key, or the open one for this branch and base, or else opens one. */
  readonly openPullRequest: (
    proposal: Proposal,
  ) => ForgeCall<{ readonly number: number; readonly url: string; readonly created: boolean }>
  readonly updatePullRequest: (number: number, description: Description) => ForgeCall<void>
  readonly closePullRequest: (number: number) => ForgeCall<void>
  /** In the order asked for, less any that don't exist. */
  readonly pullRequests: (numbers: ReadonlyArray<number>) => ForgeCall<ReadonlyArray<PullRequestState>>
  /** The end of a job's log or, if the forge has none, its summary. */
  readonly logOf: (job: Job) => ForgeCall<string>
  /**
   * Merges or queues it if it has no obstacle, whatever the token may override. Gives the state as it is read
   * afterwards and, unless that is `merged` or `queued`, why not.
   */
  readonly merge: (
    number: number,
    request: ForgeMerge,
  ) => ForgeCall<{ readonly pullRequest: PullRequestState; readonly refusal: string | null }>
}

/** Issues and pull requests. Only text by people who can write to the repository comes out of it. */
export class Forge extends Context.Tag("muster/Forge")<
  Forge,
  {
    /** Where the branch `into` of the checkout at `dir` is hosted. Only the first call for a repository asks the forge. */
    readonly open: (dir: string, into: string) => ForgeCall<HostedRepository>
  }
>() {}
