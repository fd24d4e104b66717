import type { AgentName } from "@muster/contracts"
import type { AgentDouble } from "../testing/agents/AgentDouble.ts"
import { claudeDouble } from "./claude/double.ts"
import { codexDouble } from "./codex/double.ts"

export const DOUBLES: Readonly<Record<AgentName, AgentDouble>> = { claude: claudeDouble, codex: codexDouble }
