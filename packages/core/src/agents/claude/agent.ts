import type { Agent } from "../Agent.ts"
import { claudeHistory } from "./history.ts"
import { claudeHome } from "./home.ts"
import { claudeInSwarms } from "./swarmArgs.ts"

export const claude: Agent = {
  name: "claude",
  label: "Claude Code",
  home: claudeHome,
  history: claudeHistory,
  swarm: claudeInSwarms,
}
