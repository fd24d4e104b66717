import type { MergeStrategy } from "@muster/contracts"
import type { CheckState, Dependency, ForgeCall, HostedRepository, Job, Obstacle, PullRequestState } from "./Forge.ts"

/** What a forge says, as it says it. Nothing here is trusted yet. Lists are whole, and times are epoch milliseconds. */

export interface Authored {
  /** Empty for an account that is gone, or text that was imported. */
  readonly author: string
  /** Who last edited it, where the forge tells. */
  readonly editor?: string
  readonly body: string
}

export interface RawComment extends Authored {
  readonly id: string
  /** The token's account wrote it. */
  readonly isOwn: boolean
  readonly at: number
}

export interface RawIssue extends Authored {
  readonly number: number
  readonly isOpen: boolean
  readonly title: string
  readonly comments: ReadonlyArray<RawComment>
  readonly dependencies: ReadonlyArray<Dependency>
}

export interface IssueHistory {
  readonly number: number
  /** The labels that it has now, each with its latest setting. */
  readonly labels: ReadonlyArray<{ readonly name: string; readonly by: string; readonly at: number }>
  /** The last edit of its title or body, or 0. */
  readonly editedAt: number
  /** The forge hides its edits, so `editedAt` is the last change of any kind. */
  readonly hidesEdits: boolean
}

export interface RawCheck extends Job {
  readonly state: CheckState
  /** The same for one job on a pull request and on its base. */
  readonly key: string
}

export interface RawFeedback extends RawComment {
  readonly verdict?: "approve" | "changes"
  readonly file?: string
  readonly line?: number
}

export interface RawPullRequest extends Pick<PullRequestState, "number" | "state" | "head" | "base" | "mergeCommit"> {
  readonly updatedAt: number
  /** The latest run of each check on the head. */
  readonly checks: ReadonlyArray<RawCheck>
  /** Without drafts, dismissed reviews and resolved threads. */
  readonly feedback: ReadonlyArray<RawFeedback>
  /** As the rules stand for someone who can't override them. `checks` is worked out from the above. */
  readonly obstacles: ReadonlyArray<Obstacle>
}

export interface RawTarget {
  readonly name: string
  /** Each must match the name of a check that passed. */
  readonly required: ReadonlyArray<{ readonly test: (name: string) => boolean }>
  readonly checks: ReadonlyArray<RawCheck>
}

/** A merged pull request: whether its head had checks, and whether its merge commit had. */
export interface Precedent {
  readonly onHead: boolean
  readonly onMerge: boolean
}

export interface Candidate extends Pick<RawComment, "author" | "isOwn" | "body"> {
  readonly number: number
  readonly isOpen: boolean
  readonly base: string
}

export interface RawMerge {
  readonly head: string
  readonly strategy: MergeStrategy
  readonly title: string | undefined
  readonly body: string | undefined
}

/** All that is particular to one forge, for one repository. Readers of many leave out what doesn't exist. */
export interface ForgeDriver extends Pick<HostedRepository, "url" | "remotes"> {
  readonly pullRequestUrl: (number: number) => string
  readonly defaultBranch: ForgeCall<string>
  readonly strategies: ReadonlyArray<MergeStrategy>
  /** Undefined if the token may not know. */
  readonly canWrite: (login: string) => ForgeCall<boolean | undefined>
  /** Open issues, and no pull requests. */
  readonly labelled: (label: string) => ForgeCall<ReadonlyArray<number>>
  readonly issues: (numbers: ReadonlyArray<number>) => ForgeCall<ReadonlyArray<RawIssue>>
  readonly histories: (numbers: ReadonlyArray<number>) => ForgeCall<ReadonlyArray<IssueHistory>>
  readonly closeIssue: (issue: number) => ForgeCall<void>
  readonly addComment: (issue: number, body: string) => ForgeCall<void>
  readonly editComment: (id: string, body: string) => ForgeCall<void>
  /** The pull requests, open or not, whose head is this branch of the repository that `remotes.push` names. */
  readonly candidates: (branch: string, base: string) => ForgeCall<ReadonlyArray<Candidate>>
  readonly create: (
    fields: Readonly<Record<"branch" | "base" | "title" | "body", string>> & { readonly draft: boolean },
  ) => ForgeCall<number>
  readonly update: (
    number: number,
    fields: { readonly base: string; readonly body: string } | { readonly state: "closed" },
  ) => ForgeCall<void>
  readonly pullRequests: (numbers: ReadonlyArray<number>) => ForgeCall<ReadonlyArray<RawPullRequest>>
  readonly targets: (branches: ReadonlyArray<string>) => ForgeCall<ReadonlyArray<RawTarget>>
  /** The last few that were merged into this branch. */
  readonly precedents: (branch: string) => ForgeCall<ReadonlyArray<Precedent>>
  /** Undefined once the log is gone. */
  readonly log: (logId: string) => ForgeCall<string | undefined>
  /** Merges it, or puts it in the forge's queue. Gives the forge's words if it refuses. */
  readonly merge: (number: number, request: RawMerge) => ForgeCall<string | undefined>
}
