import type { SwarmInstance, SwarmMcpServer } from "@muster/contracts/swarm/definition"
import type { SwarmInstanceKeys } from "@muster/contracts/swarm/file"
import type { JsonObject } from "./json.ts"
import type { Environment } from "../system/Host.ts"
import type { Severity } from "../swarm/file/Findings.ts"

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
  readonly headless: boolean
  readonly debug: boolean
  readonly connections: ReadonlyArray<OwnServer>
  /** Answers what a headless agent would ask a person. */
  readonly permissionTool: Omit<OwnServer, "name">
  /** Reads a PreToolUse hook's input, and refuses the call if a deny rule matches it. */
  readonly denyHook: ReadonlyArray<string>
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
  readonly launch: (input: LaunchInput) => Launch
  /** The session's running total in dollars, if this record of its transcript holds one. */
  readonly costIn: (record: JsonObject) => number | undefined
}

/** The longest that a JavaScript timer can wait, about 24 days: neither agent has a value for "no limit". */
export const TASK_TIMEOUT_SECONDS = 2_147_000

/** For a server to start. The agents' own limits are too short on a machine that starts many of them at once. */
export const STARTUP_TIMEOUT_SECONDS = 120

/** The text of `<name>.mcp.json`. */
export const mcpConfig = ({ instance, instanceId }: LaunchInput, servers: ReadonlyArray<{ name: string }>): string => {
  const mcpServers = Object.fromEntries(servers.map(({ name, ...server }) => [name, { type: "stdio", ...server }]))
  return JSON.stringify({ instance_id: instanceId, instance_name: instance.name, mcpServers }, null, 2)
}
