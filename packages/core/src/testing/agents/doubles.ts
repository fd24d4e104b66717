import type { AgentName } from "@muster/contracts"
import type { AgentDouble } from "./AgentDouble.ts"
import { claudeDouble } from "../../agents/claude/double.ts"
import { codexDouble } from "../../agents/codex/double.ts"

/** The agents that can run in memory. */
export const DOUBLES: ReadonlyMap<AgentName, AgentDouble> = new Map([
  ["claude", claudeDouble],
  ["codex", codexDouble],
])
