import type { Agent } from "../Agent.ts"
import { codexHistory } from "./history.ts"
import { codexHome } from "./home.ts"
import { codexInSwarms } from "./swarmArgs.ts"

export const codex: Agent = {
  name: "codex",
  label: "Codex",
  home: codexHome,
  history: codexHistory,
  swarm: codexInSwarms,
}
