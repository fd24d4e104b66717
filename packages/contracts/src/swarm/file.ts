import { Schema } from "effect"
import { failure } from "../advice.ts"

/** An optional key. `title` completes "must be …" in an error; `description` is what an editor shows. */
const key = <S extends Schema.Schema.Any>(schema: S, title: string, description: string): Schema.optional<S> =>
  Schema.optional(schema).annotations({ title, description })

const Texts = Schema.Array(Schema.String)
const Scalar = Schema.Union(Schema.String, Schema.JsonNumber, Schema.Boolean)
const Scalars = Schema.Record({ key: Schema.String, value: Scalar })
const Mapping = Schema.Record({ key: Schema.String, value: Schema.Unknown })
const TOOLS = 'a list, such as [Read, "Bash(git:*)"]'
const COMMANDS = "a list of shell commands (quote one that holds a colon)"

export const SwarmMcpKeys = Schema.Struct({
  name: key(Schema.NonEmptyString, "text", "Its tools appear as mcp__NAME__TOOL."),
  type: key(Schema.Literal("stdio", "sse", "http"), "stdio, sse or http", "How the server is reached."),
  command: key(Schema.NonEmptyString, "text", "For stdio: the program to start."),
  args: key(Schema.Array(Scalar), "a list", "For stdio: its arguments."),
  env: key(Scalars, "a map of names to values", "For stdio: added to its environment."),
  url: key(Schema.NonEmptyString, "text", "For sse and http: its address."),
  headers: key(Scalars, "a map of names to values", "For sse and http: sent with each request."),
})

export const SwarmInstanceKeys = Schema.Struct({
  description: key(Schema.String, "text", "What it is for. Its callers read this."),
  directory: key(
    Schema.Union(Schema.String, Schema.NonEmptyArray(Schema.String)),
    "a path or a list of paths",
    "Where it works. Of a list, the first is its working directory. Default: the swarm file's folder.",
  ),
  model: key(Schema.NonEmptyString, "text", "Default: sonnet on Claude Code, and Codex's own choice."),
  prompt: key(Schema.String, "text", "Added to the system prompt."),
  prompt_file: key(Schema.NonEmptyString, "a path", "A file that holds the prompt. It replaces `prompt`."),
  connections: key(
    Schema.Union(Schema.String, Texts),
    "a name or a list of names",
    "The instances it can delegate to.",
  ),
  allowed_tools: key(Texts, TOOLS, "Tool calls that need no approval."),
  tools: key(Texts, TOOLS, "The older name of `allowed_tools`."),
  disallowed_tools: key(Texts, TOOLS, "Tool calls that are refused, even under `vibe`."),
  vibe: key(Schema.Boolean, "true or false", "Allow every tool call that is not disallowed."),
  mcps: key(Schema.Array(Schema.Unknown), "a list of MCP servers", "More MCP servers for this instance."),
  hooks: key(
    Schema.Record({ key: Schema.String, value: Schema.Array(Schema.Unknown) }),
    "a map of Claude Code's hook events to lists",
    "Claude Code hooks, as in its settings.",
  ),
  worktree: key(
    Schema.Union(Schema.Boolean, Schema.NonEmptyString),
    "true, false or a branch name",
    "Work in a git worktree: the run's shared one, or one of this name. Default: as --worktree says.",
  ),
  provider: key(
    Schema.NonEmptyString,
    "an agent's name",
    "The agent: claude (the default), codex, or one that you added. openai runs Codex too.",
  ),
  reasoning_effort: key(Schema.Literal("low", "medium", "high"), "low, medium or high", "For Codex."),
  base_url: key(Schema.NonEmptyString, "text", "For Codex: a server that speaks the Responses API."),
  openai_token_env: key(Schema.NonEmptyString, "text", "For Codex: the variable that holds the API key."),
  api_version: key(Schema.Literal("chat_completion", "responses"), "chat_completion or responses", "Has no effect."),
  temperature: key(Schema.JsonNumber, "a number", "Has no effect."),
  zdr: key(Schema.Boolean, "true or false", "Has no effect."),
})
export type SwarmInstanceKeys = typeof SwarmInstanceKeys.Type

export const SwarmKeys = Schema.Struct({
  name: key(Schema.NonEmptyString, "text", "Shown in lists of runs."),
  main: key(Schema.NonEmptyString, "the name of an instance", "The instance that you talk to."),
  instances: key(Mapping, "a map of names to instances", "The members of the team, by name."),
  before: key(Texts, COMMANDS, "Run in order before main starts. One that fails stops the run."),
  after: key(Texts, COMMANDS, "Run in order when the run ends."),
})

/** Every key is optional here, so that one pass can report all that is missing or wrong. */
export const SwarmFileKeys = Schema.Struct({
  version: key(Schema.Literal(1), "the number 1, without quotes", "The version of the file format."),
  swarm: key(Mapping, "a map with name, main and instances", "The team."),
})

/** An error or warning about a swarm file, with its line. */
export const SwarmProblem = Schema.Struct({
  line: Schema.Int,
  /** The key that it is about, such as `swarm.instances.lead.connections`. */
  path: Schema.String,
  message: Schema.String,
})
export type SwarmProblem = typeof SwarmProblem.Type

/** Every problem of a swarm file. It can run if `ok`. */
export const SwarmValidation = Schema.Struct({
  ok: Schema.Boolean,
  errors: Schema.Array(SwarmProblem),
  warnings: Schema.Array(SwarmProblem),
})
export type SwarmValidation = typeof SwarmValidation.Type

/** The swarm file is missing or has errors. The message lists them all. */
export class SwarmFileError extends Schema.TaggedError<SwarmFileError>()("SwarmFileError", failure) {}

/** The file format has a default provider, and a second name for another. */
export const DEFAULT_PROVIDER = "claude"
export const agentNameOf = ({ provider = DEFAULT_PROVIDER }: SwarmInstanceKeys): string =>
  provider === "openai" ? "codex" : provider
