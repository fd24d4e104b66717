import type { FileError, SwarmRunError } from "@muster/contracts"
import type { SwarmInstance, SwarmMcpServer } from "@muster/contracts/swarm/definition"
import type { SwarmInstanceKeys } from "@muster/contracts/swarm/file"
import type { Effect } from "effect"
import type { FileReader } from "../system/FileReader.ts"
import type { Environment } from "../system/Host.ts"
import type { JsonObject } from "./json.ts"

export type Severity = "error" | "warning"

/** What an agent is about to do, as permission rules see it. */
export interface ToolCall {
  readonly tool: string
  readonly input: Readonly<Record<string, unknown>>
  /** Where earlier calls have left the agent's shell, if that is known. */
  readonly cwd?: string
}

/** A key that an agent can't honour. */
export interface Objection {
  readonly severity: Severity
  readonly key: string
  readonly message: string
}

/** One of muster's own MCP servers. */
export interface OwnServer {
  readonly name: string
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly env: Environment
}

export interface LaunchInput {
  readonly instance: SwarmInstance
  readonly instanceId: string
  /** A path in the run's folder, to which `.mcp.json` and the like are added. */
  readonly stem: string
  /** The agent's own folder. */
  readonly home: string
  /** The agent is started through a command of the user's, which may give it another home. */
  readonly homeMayDiffer: boolean
  readonly headless: boolean
  readonly debug: boolean
  readonly connections: ReadonlyArray<OwnServer>
  /** Answers what a headless agent would ask a person. */
  readonly permissionTool: Omit<OwnServer, "name">
  /** A command line that reads a call on its standard input, and prints a refusal if a deny rule matches it. */
  readonly denyHook: string
  /** The launcher's environment. */
  readonly env: Environment
  /** Replaces the instance's prompt for one turn. */
  readonly systemPrompt: string | undefined
}

export interface Launch {
  readonly model: string | undefined
  readonly args: ReadonlyArray<string>
  readonly env: Environment
  /** What `args` refer to, by path. Prompts and secrets go here rather than where `ps` shows them. */
  readonly files: Readonly<Record<string, string>>
  /** Goes before the turn's message. */
  readonly preamble: string
}

/** How one agent runs a swarm's instance. */
export interface SwarmAgent {
  readonly objections: (keys: SwarmInstanceKeys, mcps: ReadonlyArray<SwarmMcpServer>) => ReadonlyArray<Objection>
  /** Fails if the instance couldn't run as its file says, given the agent's settings on this machine. */
  readonly launch: (input: LaunchInput) => Effect.Effect<Launch, FileError | SwarmRunError, FileReader>
  /** Those of a launch's `files` that have to be in the agent's own folder. The end of the run removes them. */
  readonly filesInHome?: (input: Pick<LaunchInput, "home" | "instanceId">) => ReadonlyArray<string>
  /** What the agent gives to `LaunchInput.denyHook`, and what it takes as a refusal. */
  readonly denyHook?: {
    readonly readCall: (input: string) => ToolCall | undefined
    readonly refusal: (reason: string) => string
  }
  /** The session's running total in dollars, if this record of its transcript holds one. */
  readonly costIn: (record: JsonObject) => number | undefined
}

/** An instance's name as file names, worker names and agents' MCP server names can hold it. */
export const slug = (name: string): string => name.replace(/[^\w-]/g, "_").replace(/^-/, "_")

/** The longest that a JavaScript timer can wait, about 24 days: neither agent has a value for "no limit". */
export const TASK_TIMEOUT_SECONDS = 2_147_000

/** For a server to start. The agents' own limits are too short on a machine that starts many of them at once. */
export const STARTUP_TIMEOUT_SECONDS = 120

/** The text of `<name>.mcp.json`. */
export const mcpConfig = ({ instance, instanceId }: LaunchInput, servers: ReadonlyArray<{ name: string }>): string => {
  const mcpServers = Object.fromEntries(servers.map(({ name, ...server }) => [name, { type: "stdio", ...server }]))
  return JSON.stringify({ instance_id: instanceId, instance_name: instance.name, mcpServers }, null, 2)
}
