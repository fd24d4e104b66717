import type { LaunchArguments } from "../abilities.ts"
import type { Agent } from "../Agent.ts"
import { usualSandbox } from "../AgentSandbox.ts"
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
  sandbox: {
    ...usualSandbox("gemini"),
    hosts: ["generativelanguage", "cloudcode-pa", "oauth2", "aiplatform"].map((name) => `${name}.googleapis.com`),
    variables: /^(GEMINI_|GOOGLE_(API_KEY|GEMINI_|GENAI_|VERTEX_|CLOUD_))/,
  },
  npmPackage: "@google/gemini-cli",
  testedVersion: "0.72.0",
})

export const qwen: Agent = acpAgent({
  ...shared,
  name: "qwen",
  label: "Qwen Code",
  projectSettings: [".qwen"],
  sandbox: {
    ...usualSandbox("qwen"),
    hosts: ["*.qwen.ai", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"],
    variables: /^(QWEN|DASHSCOPE|OPENAI|ANTHROPIC)_/,
  },
  npmPackage: "@qwen-code/qwen-code",
})
