import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

export const AGENTS = ["claude", "codex"] as const
export type Agent = (typeof AGENTS)[number]
/** Those of `e2e/more-agents`. */
export const MORE_AGENTS = ["gemini", "opencode", "copilot"] as const

export function writeFile(path: string, content: string, mode?: number): string {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, content, { mode })
  return path
}

/** Points both agents at the scripted model, with nothing else to call and no retries. */
export function agentEnvironment(modelUrl: string): Record<string, string> {
  return {
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_AUTH_TOKEN: "scripted",
    CLAUDE_CODE_MAX_RETRIES: "0",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
    SCRIPTED_API_KEY: "scripted",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    COPILOT_OFFLINE: "true",
    COPILOT_PROVIDER_TYPE: "anthropic",
    COPILOT_PROVIDER_BASE_URL: modelUrl,
    COPILOT_PROVIDER_API_KEY: "scripted",
    COPILOT_MODEL: "claude-sonnet-4.5",
    GEMINI_API_KEY: "scripted",
    GOOGLE_GEMINI_BASE_URL: modelUrl,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
  }
}

/** Writes the settings of a user who has been through both agents' first run, and who is asked before changes. */
export function configureAgents(
  home: string,
  modelUrl: string,
  trusted: ReadonlyArray<string>,
  codexModel: string | null = "gpt-5.5",
): void {
  const projects = Object.fromEntries(trusted.map((path) => [path, { hasTrustDialogAccepted: true }]))
  writeFile(
    join(home, ".claude.json"),
    JSON.stringify({
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      hasSeenAutoDefaultNotice: true,
      projects,
    }),
  )
  writeFile(
    join(home, ".claude/settings.json"),
    JSON.stringify({ permissions: { defaultMode: "default" }, skipDangerousModePermissionPrompt: true }),
  )
  writeFile(
    join(home, ".gemini/settings.json"),
    JSON.stringify({
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, maxAttempts: 1 },
    }),
  )
  writeFile(join(home, ".copilot/config.json"), JSON.stringify({ trustedFolders: trusted }))
  const scripted = { npm: "@ai-sdk/anthropic", options: { baseURL: `${modelUrl}/v1`, apiKey: "scripted" } }
  writeFile(
    join(home, ".config/opencode/opencode.json"),
    JSON.stringify({
      model: "scripted/small",
      enabled_providers: ["scripted"],
      provider: { scripted: { ...scripted, models: { small: {}, large: { cost: { input: 10, output: 50 } } } } },
      // OpenCode knows no command to be harmless, as the others do.
      permission: { bash: { "echo *": "allow" } },
    }),
  )
  // Without these, OpenCode fetches its kit for plugins.
  const kit = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }
  writeFile(join(home, ".config/opencode/package-lock.json"), JSON.stringify(kit))
  mkdirSync(join(home, ".config/opencode/node_modules"), { recursive: true })
  writeFile(
    join(home, ".codex/config.toml"),
    `${codexModel === null ? "" : `model = "${codexModel}"`}
model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
suppress_unstable_features_warning = true
analytics.enabled = false
notice.model_migrations."gpt-5.5" = "gpt-6-sol"

[features]
plugins = false
daemon_auto_start = false
unbounded_connection_retries = false
default_mode_request_user_input = true

[model_providers.scripted]
name = "scripted"
base_url = "${modelUrl}/v1"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
${trusted.map((path) => `\n[projects.${JSON.stringify(path)}]\ntrust_level = "trusted"\n`).join("")}`,
  )
}
