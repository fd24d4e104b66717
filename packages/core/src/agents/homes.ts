import type { Path } from "@effect/platform"
import type { AgentName, SettingsError } from "@muster/contracts"
import { Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { claudeHome } from "./claude/home.ts"
import { codexHome } from "./codex/home.ts"

/** The variable that moves each agent's home, and where the home is without it. */
export const HOMES: Readonly<Record<AgentName, { readonly variable: string; readonly fallback: string }>> = {
  claude: claudeHome,
  codex: codexHome,
}

/** The agent's own folder, absolute: from the settings, else from its variable, else its default. It may not exist. */
export const agentHome = (agent: AgentName): Effect.Effect<string, SettingsError, Settings | Host | Path.Path> =>
  Effect.gen(function* () {
    const { homes } = yield* (yield* Settings).current
    const { env } = yield* Host
    const resolve = yield* makeResolvePath
    return resolve(homes[agent] || env[HOMES[agent].variable] || HOMES[agent].fallback)
  })
