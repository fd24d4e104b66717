import { describeConformance } from "./suite.ts"

describeConformance("copilot", [
  { mode: "terminal", shellTool: "bash", questions: true },
  { mode: "headless", shellTool: "bash" },
  { mode: "ask", args: ["--allow-tool", "shell(echo:*)"] },
])
