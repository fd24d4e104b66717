import { Schema } from "effect"
import { advice } from "../advice.ts"

/** What a repository's worktrees need. What the settings and `.worktreeinclude` have already stays as it is. */
export const Proposal = Schema.Struct({
  repo: Schema.String,
  setup: Schema.NullOr(Schema.String),
  check: Schema.NullOr(Schema.String),
  /** The ignored files that each worktree gets a copy of. */
  include: Schema.Array(Schema.String),
  /** Whether its commands run contained. */
  sandbox: Schema.Boolean,
  /** Whether saving it would change anything. */
  isNew: Schema.Boolean,
})
export type Proposal = typeof Proposal.Type

/** How a proposal fared in a fresh worktree of the commit that is checked out. */
export const Trial = Schema.Struct({
  passed: Schema.Boolean,
  /** `sandbox`: none can start here. `red`: the check fails on that commit by itself. `unchecked`: there is no check. */
  cause: Schema.NullOr(
    Schema.Literal("sandbox", "refused", "ignored", "program", "timeout", "setup", "red", "unchecked"),
  ),
  message: Schema.String,
  advice,
  /** The end of what the failed command printed. */
  output: Schema.String,
})
export type Trial = typeof Trial.Type
