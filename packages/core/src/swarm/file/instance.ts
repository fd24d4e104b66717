import { type SwarmInstance, type SwarmMcpServer } from "@muster/contracts/swarm/definition"
import { agentNameOf, DEFAULT_PROVIDER, SwarmInstanceKeys, SwarmMcpKeys } from "@muster/contracts/swarm/file"
import { Array as Arr, Record } from "effect"
import { parseRule, splitRules } from "../permissions/rules.ts"
import { type FileContext, readKeys } from "./keys.ts"
import type { KeyPath } from "../../system/yaml/Source.ts"

/** An instance whose paths are still as they were written. */
export interface WrittenInstance extends SwarmInstance {
  readonly promptFile: string | undefined
}

export const instancePath = (name: string, ...rest: KeyPath): KeyPath => ["swarm", "instances", name, ...rest]

const readMcp = (reading: FileContext, map: unknown, path: KeyPath): ReadonlyArray<SwarmMcpServer> => {
  // The agent expands variables in these itself, which keeps secrets out of the run's folder.
  const rules = { subject: "An MCP server", required: ["name", "type"], verbatim: Object.keys(SwarmMcpKeys.fields) }
  const {
    name,
    type,
    command,
    url,
    args = [],
    env = {},
    headers = {},
  } = readKeys(reading, SwarmMcpKeys, map, path, rules)
  if (name === undefined || type === undefined) return []
  if (type === "stdio" && command !== undefined) {
    return [{ name, type, command, args: args.map(String), env: Record.map(env, String) }]
  }
  if (type !== "stdio" && url !== undefined) return [{ name, type, url, headers: Record.map(headers, String) }]
  reading.findings.add("error", path, `MCP server "${name}" needs a "${type === "stdio" ? "command" : "url"}".`)
  return []
}

const readRules = (reading: FileContext, written: ReadonlyArray<string>, path: KeyPath): ReadonlyArray<string> => {
  const rules = splitRules(written)
  for (const rule of rules.filter((rule) => parseRule(rule) === undefined)) {
    reading.findings.add("error", path, `"${rule}" is not a tool rule. Write Tool or Tool(pattern).`, rule)
  }
  return rules
}

export const readInstance = (reading: FileContext, name: string, map: unknown): WrittenInstance => {
  const at = (...rest: KeyPath): KeyPath => instancePath(name, ...rest)
  const rules = { subject: `Instance "${name}"`, required: ["description"], verbatim: ["mcps"] }
  const keys = readKeys(reading, SwarmInstanceKeys, map, at(), rules)
  const agent = reading.agents.find(({ name }) => name === agentNameOf(keys))
  const allowKey = keys.allowed_tools === undefined ? "tools" : "allowed_tools"
  const mcps = (keys.mcps ?? []).flatMap((mcp, index) => readMcp(reading, mcp, at("mcps", index)))

  if (agent?.swarm === undefined) {
    const able = reading.agents.flatMap(({ name, swarm }) => (swarm === undefined ? [] : [name]))
    reading.findings.add(
      "error",
      at("provider"),
      `"provider" must be an agent that runs in swarms: ${able.join(", ")}.`,
    )
  }
  for (const { severity, key, message } of agent?.swarm?.objections(keys, mcps) ?? []) {
    reading.findings.add(severity, at(key), message)
  }
  if (keys.tools !== undefined && allowKey !== "tools") {
    reading.findings.add("warning", at("tools"), `"tools" is ignored, since "allowed_tools" replaces it.`)
  }
  return {
    name,
    description: keys.description ?? "",
    agent: agent?.name ?? DEFAULT_PROVIDER,
    directories: typeof keys.directory === "object" ? keys.directory : [keys.directory ?? "."],
    model: keys.model,
    prompt: keys.prompt,
    promptFile: keys.prompt_file,
    connections: [...new Set(Arr.ensure(keys.connections ?? []))],
    allowedTools: readRules(reading, keys[allowKey] ?? [], at(allowKey)),
    disallowedTools: readRules(reading, keys.disallowed_tools ?? [], at("disallowed_tools")),
    vibe: keys.vibe ?? keys.provider === "openai",
    mcps,
    hooks: keys.hooks ?? {},
    worktree: keys.worktree,
    reasoningEffort: keys.reasoning_effort,
    baseUrl: keys.base_url,
    tokenVariable: keys.openai_token_env,
  }
}
