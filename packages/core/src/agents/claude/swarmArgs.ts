import { Effect } from "effect"
import {
  type Launch,
  type LaunchInput,
  mcpConfig,
  STARTUP_TIMEOUT_SECONDS,
  type SwarmAgent,
  TASK_TIMEOUT_SECONDS,
} from "../SwarmAgent.ts"
import { number } from "../json.ts"
import { denyHook, requireHooks, withDenyHook } from "./swarmHook.ts"

const CODEX_KEYS = ["temperature", "api_version", "openai_token_env", "base_url", "reasoning_effort", "zdr"]

const PATIENCE = {
  // An interactive session moves an MCP call to the background after 120 s, and gives up on a silent one.
  CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "0",
  CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: "0",
  MCP_TIMEOUT: String(STARTUP_TIMEOUT_SECONDS * 1000),
  // After 5 s the first turn would go ahead without the connections that aren't up yet.
  MCP_CONNECT_TIMEOUT_MS: String(STARTUP_TIMEOUT_SECONDS * 1000),
}

const list = (flag: string, values: ReadonlyArray<string>): ReadonlyArray<string> =>
  values.length === 0 ? [] : [flag, values.join(",")]

const launch = (input: LaunchInput): Launch => {
  const { instance, stem, connections } = input
  const prompt = input.systemPrompt ?? instance.prompt
  const asksTool = input.headless && !instance.vibe
  const isTaken = [...instance.mcps, ...connections].some(({ name }) => name === "permissions")
  const permissions = isTaken ? "muster_permissions" : "permissions"
  const servers = [
    ...instance.mcps,
    // Without `alwaysLoad` the model has to search for a tool before it sees it (2.1.358).
    ...connections.map((server) => ({ ...server, alwaysLoad: true, timeout: TASK_TIMEOUT_SECONDS * 1000 })),
    ...(asksTool ? [{ name: permissions, ...input.permissionTool }] : []),
  ]
  const files = { mcp: `${stem}.mcp.json`, settings: `${stem}_settings.json`, prompt: `${stem}_prompt.md` }
  return {
    model: instance.model ?? (input.env.ANTHROPIC_MODEL ? undefined : "sonnet"),
    args: [
      ...list("--allowedTools", [...instance.allowedTools, ...connections.map(({ name }) => `mcp__${name}`)]),
      ...list("--disallowedTools", instance.disallowedTools),
      ...instance.directories.slice(1).flatMap((directory) => ["--add-dir", directory]),
      ...["--mcp-config", files.mcp],
      ...(input.debug ? ["--debug-file", `${stem}_debug.log`] : []),
      // The default mode, `auto`, lets a classifier approve what the lists don't.
      ...(instance.vibe ? [] : ["--permission-mode", "manual"]),
      ...(asksTool ? ["--permission-prompt-tool", `mcp__${permissions}__check_permission`] : []),
      ...(prompt ? ["--append-system-prompt-file", files.prompt] : []),
      // Otherwise a session keeps the system prompt of its first turn.
      ...(input.headless ? ["--system-prompt-snapshot", "off"] : []),
      ...["--settings", files.settings],
    ],
    env: PATIENCE,
    files: {
      [files.mcp]: mcpConfig(input, servers),
      [files.settings]: JSON.stringify(withDenyHook(input), null, 2),
      ...(prompt ? { [files.prompt]: prompt } : {}),
    },
    preamble: "",
  }
}

export const claudeInSwarms: SwarmAgent = {
  objections: (keys) =>
    CODEX_KEYS.filter((key) => key in keys).map((key) => ({
      severity: "error",
      key,
      message: `"${key}" is not for Claude Code. Remove it, or add "provider: codex".`,
    })),
  launch: (input) => Effect.as(requireHooks(input), launch(input)),
  denyHook,
  costIn: (record) => (record.type === "cost-state" ? number(record.totalCostUSD) : undefined),
}
