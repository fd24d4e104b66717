import { acpDouble } from "../../agents/acp/double.ts"
import type { Agent } from "../../agents/Agent.ts"
import { claudeDouble } from "../../agents/claude/double.ts"
import { codexDouble } from "../../agents/codex/double.ts"
import type { AgentDouble } from "./AgentDouble.ts"

const DOUBLES: ReadonlyMap<string, AgentDouble> = new Map([
  ["claude", claudeDouble],
  ["codex", codexDouble],
])

/** What runs an agent in memory, if anything does. */
export const doubleOf = ({ name, protocol }: Agent): AgentDouble | undefined =>
  protocol?.isTranscribed ? acpDouble : DOUBLES.get(name)
