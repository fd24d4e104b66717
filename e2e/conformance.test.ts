import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as Core from "@muster/core"
import * as Node from "@muster/node"
import { agentConformance, type ConformanceSubject, directorOf } from "@muster/node/testing/index"
import { Layer, ManagedRuntime } from "effect"
import { afterAll, describe, test } from "vitest"
import { MORE_AGENTS } from "./support/agents.ts"
import { MUSTER, type Sandbox } from "./support/index.ts"
import { describeWithTmux, sharedSandbox } from "./support/suite.ts"

const claude = { agent: "claude", shellTool: "Bash", questions: true }
const codex = { agent: "codex", shellTool: "exec_command", questions: true }
const opencode = { agent: "opencode" }
const copilot = { agent: "copilot" }

const SUBJECTS: ReadonlyArray<ConformanceSubject> = [
  { ...claude, mode: "terminal" },
  { ...claude, mode: "headless" },
  { ...claude, mode: "ask", steers: true },
  { ...codex, mode: "terminal" },
  { ...codex, mode: "headless" },
  { ...codex, mode: "ask", steers: true },
  { ...opencode, mode: "terminal", shellTool: "bash", questions: true, steers: true },
  { ...opencode, mode: "headless" },
  { ...opencode, mode: "ask" },
  { ...copilot, mode: "terminal", shellTool: "bash", questions: true },
  { ...copilot, mode: "headless", shellTool: "bash" },
  { ...copilot, mode: "ask", args: ["--allow-tool", "shell(echo:*)"] },
  { agent: "gemini", shellTool: "execute", mode: "headless" },
  { agent: "gemini", shellTool: "execute", mode: "ask" },
]

/** The real layers, with the sandbox in place of this process's own environment. */
const layerIn = ({ env, home, project }: Sandbox) =>
  Core.layerWorkers({ relay: [process.execPath, MUSTER.replace(/muster\.js$/, "runner.js"), "--relay"] }).pipe(
    Layer.provideMerge(
      Layer.mergeAll(Core.layerWorktrees, Core.layerConversations, Core.layerAgentSessionScanner(), Node.layerTmux),
    ),
    Layer.provideMerge(Layer.merge(Core.layerSessionRegistry, Core.layerProjectCatalog)),
    Layer.provideMerge(Layer.mergeAll(Core.layerEventLog, Node.layerProcessLauncher, Node.layerProcessTracker)),
    Layer.provideMerge(Layer.merge(Core.layerSettings(), Node.layerLocalHttp)),
    Layer.provideMerge(Layer.mergeAll(NodeFileSystem.layer, NodePath.layer, Node.layerFileReader, Node.layerFileLock)),
    Layer.provideMerge(Core.Host.layerMemory({ env, home, cwd: project, pid: process.pid })),
  )

describeWithTmux("conformance", async () => {
  const box = await sharedSandbox({ agents: MORE_AGENTS })
  const runtime = ManagedRuntime.make(layerIn(box))
  afterAll(() => runtime.dispose())

  for (const subject of SUBJECTS)
    describe(`the real ${subject.agent}, ${subject.mode}`, () => {
      for (const { name, run } of agentConformance(subject, directorOf(box.model)))
        test(name, ({ signal }) => runtime.runPromise(run, { signal }))
    })
})
