import type { Proposal, Trial } from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { GitFailure, Report } from "../merging/Branches.ts"

/** Makes a repository ready for tasks. `dir` is anywhere in it. */
export class Init extends Context.Tag("muster/Init")<
  Init,
  {
    /** Goes by the committed files, and runs none of them. */
    readonly propose: (dir: string) => Effect.Effect<Proposal, GitFailure>
    /** Runs it as a merge runs its check, and saves nothing. A failure is a result, not an error. */
    readonly trial: (dir: string, proposal: Proposal, report?: Report) => Effect.Effect<Trial, GitFailure>
    /** The commands go into the user's settings, and the files' names into `.worktreeinclude`. */
    readonly save: (proposal: Proposal) => Effect.Effect<void, GitFailure>
    /** What the repository's tasks lack for want of all this, if anything. */
    readonly lacks: (dir: string) => Effect.Effect<string | undefined, GitFailure>
  }
>() {}
