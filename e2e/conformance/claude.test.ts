import { describeConformance } from "./suite.ts"

describeConformance("claude", [
  { mode: "terminal", shellTool: "Bash", questions: true },
  { mode: "headless", shellTool: "Bash", questions: true },
  { mode: "ask", shellTool: "Bash", questions: true, steers: true },
])
