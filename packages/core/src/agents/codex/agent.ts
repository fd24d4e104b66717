import type { Agent } from "../Agent.ts"
import { codexHistory } from "./history.ts"
import { codexHome } from "./home.ts"

export const codex: Agent = { name: "codex", label: "Codex", home: codexHome, history: codexHistory }
