import type { AgentName } from "@muster/contracts"
import type { SwarmInstanceKeys } from "@muster/contracts/swarm/file"
import type { SwarmAgent } from "./SwarmAgent.ts"
import { claudeInSwarms } from "./claude/swarmArgs.ts"
import { codexInSwarms } from "./codex/swarmArgs.ts"

export const SWARM_AGENTS: Readonly<Record<AgentName, SwarmAgent>> = { claude: claudeInSwarms, codex: codexInSwarms }

export const AGENT_BY_PROVIDER: Readonly<Record<NonNullable<SwarmInstanceKeys["provider"]>, AgentName>> = {
  claude: "claude",
  codex: "codex",
  openai: "codex",
}
