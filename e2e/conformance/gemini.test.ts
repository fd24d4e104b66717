import { describeConformance } from "./suite.ts"

describeConformance("gemini", [
  { mode: "headless", shellTool: "execute" },
  { mode: "ask", shellTool: "execute" },
])
