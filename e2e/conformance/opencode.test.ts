import { describeConformance } from "./suite.ts"

describeConformance("opencode", [
  { mode: "terminal", shellTool: "bash", questions: true, steers: true },
  { mode: "headless" },
  { mode: "ask" },
])
