import type { AgentName } from "@muster/contracts"
import type { AgentDouble } from "./AgentDouble.ts"
import { claudeDouble } from "../../agents/claude/double.ts"
import { codexDouble } from "../../agents/codex/double.ts"

export const DOUBLES: Readonly<Record<AgentName, AgentDouble>> = { claude: claudeDouble, codex: codexDouble }
