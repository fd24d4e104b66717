import { Schema } from "effect"
import { AgentName } from "../common.ts"

const Texts = Schema.Array(Schema.String)
const TextMap = Schema.Record({ key: Schema.String, value: Schema.String })

export const SwarmMcpServer = Schema.Union(
  Schema.Struct({
    name: Schema.String,
    type: Schema.Literal("stdio"),
    command: Schema.String,
    args: Texts,
    env: TextMap,
  }),
  Schema.Struct({ name: Schema.String, type: Schema.Literal("sse", "http"), url: Schema.String, headers: TextMap }),
)
export type SwarmMcpServer = typeof SwarmMcpServer.Type

export const SwarmInstance = Schema.Struct({
  name: Schema.String,
  description: Schema.String,
  agent: AgentName,
  /** Absolute. The first is its working directory. */
  directories: Schema.NonEmptyArray(Schema.String),
  model: Schema.optional(Schema.String),
  prompt: Schema.optional(Schema.String),
  connections: Texts,
  allowedTools: Texts,
  disallowedTools: Texts,
  vibe: Schema.Boolean,
  mcps: Schema.Array(SwarmMcpServer),
  hooks: Schema.Record({ key: Schema.String, value: Schema.Array(Schema.Unknown) }),
  worktree: Schema.optional(Schema.Union(Schema.Boolean, Schema.String)),
  reasoningEffort: Schema.optional(Schema.String),
  baseUrl: Schema.optional(Schema.String),
  tokenVariable: Schema.optional(Schema.String),
})
export type SwarmInstance = typeof SwarmInstance.Type

/** A swarm file with its variables, prompts, paths and defaults filled in, less the instances that main can't reach. */
export const SwarmDefinition = Schema.Struct({
  name: Schema.String,
  main: Schema.String,
  before: Texts,
  after: Texts,
  instances: Schema.Array(SwarmInstance),
})
export type SwarmDefinition = typeof SwarmDefinition.Type
