import type { AgentName } from "@muster/contracts"
import type { AgentHistory } from "./AgentHistory.ts"
import { claudeHistory } from "./claude/history.ts"
import { codexHistory } from "./codex/history.ts"

/** Apart from the drivers, so that reading history loads nothing that runs an agent. */
export const HISTORIES: Readonly<Record<AgentName, AgentHistory>> = { claude: claudeHistory, codex: codexHistory }
