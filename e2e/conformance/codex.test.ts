import { describeConformance } from "./suite.ts"

// Its default model calls the shell from a script, and doesn't wait for a question's answer.
describeConformance("codex", [
  { mode: "terminal" },
  { mode: "headless" },
  { mode: "ask", steers: true },
  { mode: "ask", args: ["--model", "gpt-5.5"], shellTool: "exec_command", questions: true },
])
