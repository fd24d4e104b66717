import { Context, type Effect } from "effect"
import type { CheckState, Forge } from "../../forge/Forge.ts"

/** `self` is the account of muster's token. It and `writer` can write to the repository. */
export type Person = "self" | "writer" | "stranger"

export interface Protection {
  readonly checks?: ReadonlyArray<string>
  readonly approvals?: number
  readonly upToDate?: boolean
}

export interface Review {
  readonly verdict: "approve" | "changes" | "comment"
  readonly body: string
  readonly lines?: ReadonlyArray<{ readonly file: string; readonly line: number; readonly body: string }>
}

export interface PushOptions {
  /** Where a new branch begins. Default: the target. */
  readonly from?: string
  /** To this person's fork. */
  readonly fork?: Person
}

type Done<A = void> = Effect.Effect<A>

/** What people and CI do on a forge, for tests. Where no person is named, it is `writer`. */
export interface ForgeActions {
  readonly openIssue: (by: Person, title: string, body: string) => Done<number>
  readonly editIssue: (by: Person, issue: number, text: { readonly title?: string; readonly body?: string }) => Done
  /** A label that is on already is taken off first. */
  readonly label: (issue: number, name: string) => Done
  readonly block: (issue: number, blocker: number) => Done
  /** These three take an issue or a pull request. */
  readonly comment: (by: Person, number: number, body: string) => Done
  readonly close: (number: number) => Done
  readonly read: (
    number: number,
  ) => Done<{ readonly title: string; readonly body: string; readonly comments: ReadonlyArray<string> }>
  /** Gives a checkout whose `origin` is the person's fork, and whose `upstream` is the repository. */
  readonly fork: (by: Person) => Done<string>
  /** Adds one commit, and gives its id. */
  readonly push: (branch: string, files: Readonly<Record<string, string>>, options?: PushOptions) => Done<string>
  readonly tipOf: (branch: string) => Done<{ readonly id: string; readonly message: string }>
  /** Protects the target. An administrator keeps the right to override. */
  readonly protect: (rules: Protection) => Done
  /** Posts a status, as CI does. */
  readonly report: (commit: string, name: string, state: CheckState, log?: string) => Done
  readonly review: (by: Person, pullRequest: number, review: Review) => Done
  /** Squashes it into its base. */
  readonly merge: (pullRequest: number) => Done
}

/** What a `ForgeHand` can do. */
export interface ForgeHandService extends ForgeActions {
  /** A checkout of the repository. */
  readonly dir: string
  /** The default branch, which has no protection, checks or pull requests yet. Other names in a test begin with it. */
  readonly target: string
  /** `Forge` as a new process has it, with this person's token. `nobody`'s is refused. */
  readonly forgeOf: (person: Person | "nobody") => Done<Context.Tag.Service<Forge>>
}

/** Plays the people and the CI of a forge, for `forgeContract`. */
export class ForgeHand extends Context.Tag("muster/ForgeHand")<ForgeHand, ForgeHandService>() {}
