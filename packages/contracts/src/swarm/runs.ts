import { Schema } from "effect"
import { failure } from "../advice.ts"
import { Timestamp } from "../common.ts"
import { ToolRequest } from "../workers/worker.ts"

/** One run of a swarm, muster's or the gem's. */
export const SwarmRunSummary = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  /** `claude-swarm`: a run of the gem, which restoring copies. */
  source: Schema.Literal("muster", "claude-swarm"),
  /** `stopped`: it never got to end in order (a kill, a reboot). */
  state: Schema.Literal("running", "ended", "stopped"),
  /** Where it was started. */
  directory: Schema.String,
  folder: Schema.String,
  startedAt: Timestamp,
  endedAt: Schema.NullOr(Timestamp),
})
export type SwarmRunSummary = typeof SwarmRunSummary.Type

/** One call path: an instance with two callers appears twice. */
export const SwarmCall = Schema.Struct({
  instance: Schema.String,
  instanceId: Schema.String,
  /** The calling instance's id; null for main. */
  caller: Schema.NullOr(Schema.String),
  depth: Schema.Int,
  sessionId: Schema.NullOr(Schema.String),
  calls: Schema.Int,
  /** The time spent on its tasks, waiting for its own connections included. */
  durationMs: Schema.Number,
  /** Its own, without its connections'. Null where the agent reported none. */
  costUsd: Schema.NullOr(Schema.Number),
  tokens: Schema.NullOr(Schema.Number),
  denials: Schema.Array(ToolRequest),
})
export type SwarmCall = typeof SwarmCall.Type

/** A run and its call tree. */
export const SwarmRunReport = Schema.Struct({
  ...SwarmRunSummary.fields,
  costUsd: Schema.Number,
  /** The call tree, each caller before those it calls. */
  instances: Schema.Array(SwarmCall),
})
export type SwarmRunReport = typeof SwarmRunReport.Type

/** What `cleanSwarms` removed, and what it kept and why. */
export const SwarmCleanup = Schema.Struct({
  /** Killed runs whose workers and worktrees were seen to. */
  tidied: Schema.Array(Schema.String),
  removed: Schema.Array(Schema.String),
  kept: Schema.Array(Schema.Struct({ id: Schema.String, reason: Schema.String })),
})
export type SwarmCleanup = typeof SwarmCleanup.Type

/** No run, or more than one, has that id. */
export class SwarmRunNotFoundError extends Schema.TaggedError<SwarmRunNotFoundError>()(
  "SwarmRunNotFoundError",
  failure,
) {}

/** A run could not start or go on: it is running already, a directory is gone, or a `before` command failed. */
export class SwarmRunError extends Schema.TaggedError<SwarmRunError>()("SwarmRunError", failure) {}

/** An instance's turn failed or was interrupted. The message holds the agent's own words. */
export class SwarmTaskError extends Schema.TaggedError<SwarmTaskError>()("SwarmTaskError", failure) {}
