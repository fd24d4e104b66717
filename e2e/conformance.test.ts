import { agentConformance, type ConformanceSubject, directorOf } from "@muster/node/testing/index"
import { ManagedRuntime } from "effect"
import { afterAll, describe, test } from "vitest"
import { MORE_AGENTS } from "./support/agents.ts"
import { layerIn } from "./support/layers.ts"
import { describeWithTmux, sharedSandbox } from "./support/suite.ts"

const claude = { agent: "claude", shellTool: "Bash", questions: true }
/** Its default model calls the shell from a script, and doesn't wait for a question's answer. */
const codex = { agent: "codex" }
const opencode = { agent: "opencode" }
const copilot = { agent: "copilot" }

const SUBJECTS: ReadonlyArray<ConformanceSubject> = [
  { ...claude, mode: "terminal" },
  { ...claude, mode: "headless" },
  { ...claude, mode: "ask", steers: true },
  { ...codex, mode: "terminal" },
  { ...codex, mode: "headless" },
  { ...codex, mode: "ask", steers: true },
  { ...codex, mode: "ask", args: ["--model", "gpt-5.5"], shellTool: "exec_command", questions: true },
  { ...opencode, mode: "terminal", shellTool: "bash", questions: true, steers: true },
  { ...opencode, mode: "headless" },
  { ...opencode, mode: "ask" },
  { ...copilot, mode: "terminal", shellTool: "bash", questions: true },
  { ...copilot, mode: "headless", shellTool: "bash" },
  { ...copilot, mode: "ask", args: ["--allow-tool", "shell(echo:*)"] },
  { agent: "gemini", shellTool: "execute", mode: "headless" },
  { agent: "gemini", shellTool: "execute", mode: "ask" },
]

describeWithTmux("conformance", async () => {
  const box = await sharedSandbox({ agents: MORE_AGENTS, codexModel: null })
  const runtime = ManagedRuntime.make(layerIn(box))
  afterAll(() => runtime.dispose())

  for (const subject of SUBJECTS)
    describe([`the real ${subject.agent}, ${subject.mode}`, ...(subject.args ?? [])].join(" "), () => {
      for (const { name, run } of agentConformance(subject, directorOf(box.model)))
        test(name, ({ signal }) => runtime.runPromise(run, { signal }))
    })
})
