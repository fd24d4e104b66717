import type { SwarmInstance, SwarmMcpServer } from "@muster/contracts/swarm/definition"
import { Effect, Record } from "effect"
import {
  type Launch,
  type LaunchInput,
  mcpConfig,
  type Objection,
  slug,
  STARTUP_TIMEOUT_SECONDS,
  type SwarmAgent,
  TASK_TIMEOUT_SECONDS,
} from "../SwarmAgent.ts"
import type { Environment } from "../../system/Host.ts"
import { WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { carryPrompt, profilePath, toml } from "./swarmConfig.ts"

const WITHOUT_COUNTERPART = ["allowed_tools", "tools", "hooks", "temperature", "api_version", "zdr"]

/** Claude Code expands `${NAME}` and `${NAME:-default}` in an MCP server's entry. Codex doesn't. */
const expand = (text: string, env: Environment): string =>
  text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (all, name: string, fallback?: string) => env[name] ?? fallback ?? all)

interface Server {
  readonly name: string
  readonly config: object
  /** Its secrets, which reach it through Codex's environment rather than its command line. */
  readonly env: Environment
}

const userServer = (server: SwarmMcpServer, index: number, env: Environment): Server => {
  const secrets = Object.entries(server.type === "stdio" ? server.env : server.headers).map(([name, value], at) => ({
    name,
    carrier: `MUSTER_MCP_${index}_${at}`,
    value: expand(value, env),
  }))
  const exports = secrets.map(({ name, carrier }) => `export ${name.replace(/\W/g, "_")}="$${carrier}"; `).join("")
  const config =
    server.type === "stdio"
      ? {
          command: "sh",
          args: ["-c", `${exports}exec "$@"`, "sh", ...[server.command, ...server.args].map((arg) => expand(arg, env))],
          env_vars: [WORKER_VARIABLE, ...secrets.map(({ carrier }) => carrier)],
        }
      : {
          url: expand(server.url, env),
          env_http_headers: Object.fromEntries(secrets.map(({ name, carrier }) => [name, carrier])),
        }
  return { name: slug(server.name), config, env: Object.fromEntries(secrets.map((one) => [one.carrier, one.value])) }
}

const provider = ({ baseUrl, tokenVariable }: SwarmInstance): Readonly<Record<string, unknown>> =>
  baseUrl === undefined && tokenVariable === undefined
    ? {}
    : {
        model_provider: "swarm",
        "model_providers.swarm": { name: "swarm", base_url: baseUrl, env_key: tokenVariable ?? "OPENAI_API_KEY" },
      }

const launch = (input: LaunchInput, prompt: Pick<Launch, "args" | "files">): Launch => {
  const { instance, connections, systemPrompt } = input
  const mcps = instance.mcps.filter(({ type }) => type !== "sse")
  const servers: ReadonlyArray<Server> = [
    ...mcps.map((server, index) => userServer(server, index, input.env)),
    ...connections.map(({ name, ...server }) => ({
      name,
      env: {},
      config: {
        ...server,
        // Codex gives its servers only HOME, LANG, PATH and TERM, and the agents below need their keys and homes.
        env_vars: [...new Set([WORKER_VARIABLE, ...Object.keys(input.env)])].sort(),
        required: true,
        supports_parallel_tool_calls: true,
        tool_timeout_sec: TASK_TIMEOUT_SECONDS,
      },
    })),
  ]
  const config = {
    ...provider(instance),
    model_reasoning_effort: instance.reasoningEffort,
    sandbox_mode: instance.vibe ? undefined : "workspace-write",
    "sandbox_workspace_write.writable_roots": instance.directories.length > 1 ? instance.directories : undefined,
    // Otherwise a turn goes ahead without the servers that are slow to start, and each turn starts them anew (0.177.3).
    mcp_optional_startup_grace_ms: mcps.length > 0 ? STARTUP_TIMEOUT_SECONDS * 1000 : undefined,
    // A headless turn fails every MCP call that isn't approved beforehand.
    ...Record.fromIterableWith(servers, ({ name, config }) => [
      `mcp_servers.${name}`,
      { ...config, startup_timeout_sec: STARTUP_TIMEOUT_SECONDS, default_tools_approval_mode: "approve" },
    ]),
  }
  return {
    model: instance.model,
    args: [
      ...prompt.args,
      ...Object.entries(config).flatMap(([key, value]) => (value === undefined ? [] : ["-c", `${key}=${toml(value)}`])),
    ],
    env: Object.fromEntries(servers.flatMap(({ env }) => Object.entries(env))),
    files: { [`${input.stem}.mcp.json`]: mcpConfig(input, [...mcps, ...connections]), ...prompt.files },
    // A session keeps the `developer_instructions` of its first turn (0.177.3).
    preamble:
      systemPrompt === undefined ? "" : `Instructions for this task, in place of your own:\n${systemPrompt}\n\n`,
  }
}

export const codexInSwarms: SwarmAgent = {
  objections: (keys, mcps) => {
    const found = WITHOUT_COUNTERPART.filter((key) => key in keys).map((key): Objection => ({
      severity: "warning",
      key,
      message: `"${key}" is ignored: Codex has no counterpart.`,
    }))
    if (keys.disallowed_tools !== undefined && keys.disallowed_tools.length > 0) {
      const message = `Codex can't enforce "disallowed_tools". Remove the key, or run this instance on Claude Code.`
      found.push({ severity: "error", key: "disallowed_tools", message })
    }
    for (const { name } of mcps.filter(({ type }) => type === "sse")) {
      found.push({ severity: "warning", key: "mcps", message: `"${name}" is left out: Codex has no sse servers.` })
    }
    return found
  },
  launch: (input) => Effect.map(carryPrompt(input), (prompt) => launch(input, prompt)),
  filesInHome: (input) => [profilePath(input)],
  costIn: () => undefined,
}
