import type { Notice } from "@muster/contracts"
import { Effect, type Schema, type Utils } from "effect"
import type { Conversations } from "../../history/Conversations.ts"
import type { SessionIndex } from "../../history/SessionIndex.ts"
import type { Merging } from "../../merging/Merging.ts"
import type { Tasks } from "../../tasks/Tasks.ts"
import type { WorkersDependencies } from "../../workers/needs.ts"
import type { Workers } from "../../workers/Workers.ts"

/** What the tools stand on. `layerMuster` gives all of it. */
export type TeamServices = Conversations | Merging | SessionIndex | Tasks | Workers | WorkersDependencies

/** What a tool fails with. `failureView` makes of it the result that claude-team's clients expect. */
export interface TaggedFailure extends Notice {
  readonly _tag: string
}

export type Answer<A = object> = Effect.Effect<A, TaggedFailure, TeamServices>

/** One MCP tool, for any server to offer. */
export interface TeamTool {
  readonly name: string
  readonly description: string
  /** What it may do, for clients that ask a person first. Codex runs only `read` tools unasked. */
  readonly effect: "read" | "write" | "destroy"
  /** For one that can take long: what to tell the client meanwhile. */
  readonly progress?: string
  readonly input: Schema.Schema.AnyNoContext
  /** Takes what `input` decodes. */
  readonly handle: (input: TeamTool["input"]["Type"]) => Answer
}

/** Its `handle` is written as `Effect.gen` takes it. */
export const teamTool = <A, I>(
  tool: Omit<TeamTool, "input" | "handle"> & {
    readonly input: Schema.Schema<A, I>
    readonly handle: (input: A) => Generator<Utils.YieldWrap<Answer<unknown>>, object, never>
  },
): TeamTool => ({ ...tool, handle: (input) => Effect.gen(() => tool.handle(input)) })
