import type { AgentName } from "@muster/contracts"
import type { AgentDriver } from "./AgentDriver.ts"
import { claudeDriver } from "./claude/driver.ts"
import { codexDriver } from "./codex/driver.ts"

export const DRIVERS: Readonly<Record<AgentName, AgentDriver>> = { claude: claudeDriver, codex: codexDriver }
