import type { LaunchArguments } from "../abilities.ts"
import type { Agent } from "../Agent.ts"
import { acpAgent } from "./agent.ts"

const launchArguments: LaunchArguments = ({ model, args }) => [
  "--acp",
  ...(model === undefined ? [] : ["--model", model]),
  ...args,
]

/** Both take seconds to load, and many more on a busy machine. */
const shared = { launchArguments, namesModel: true, startSeconds: 60, reportsUse: true }

export const gemini: Agent = acpAgent({
  ...shared,
  name: "gemini",
  label: "Gemini CLI",
  projectSettings: [".gemini"],
  npmPackage: "@google/gemini-cli",
  testedVersion: "0.72.0",
})

export const qwen: Agent = acpAgent({
  ...shared,
  name: "qwen",
  label: "Qwen Code",
  projectSettings: [".qwen"],
  npmPackage: "@qwen-code/qwen-code",
})
