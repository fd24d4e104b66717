import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as Core from "@muster/core"
import { type Director, workerScenarios } from "@muster/core/testing/contracts/scenarios"
import * as Node from "@muster/node"
import { Effect, Layer, ManagedRuntime } from "effect"
import { afterAll, describe, test } from "vitest"
import { AGENTS, type Sandbox } from "./support/index.ts"
import { describeWithTmux, sharedSandbox } from "./support/suite.ts"

/** The real layers, with the sandbox in place of this process's own environment. */
const layerIn = ({ env, home, project }: Sandbox) =>
  Core.layerWorkers().pipe(
    Layer.provideMerge(
      Layer.mergeAll(Core.layerWorktrees, Core.layerConversations, Core.layerAgentSessionScanner(), Node.layerTmux),
    ),
    Layer.provideMerge(Layer.merge(Core.layerSessionRegistry, Core.layerProjectCatalog)),
    Layer.provideMerge(Layer.mergeAll(Core.layerEventLog, Node.layerProcessLauncher, Node.layerProcessTracker)),
    Layer.provideMerge(Core.layerSettings()),
    Layer.provideMerge(Layer.mergeAll(NodeFileSystem.layer, NodePath.layer, Node.layerFileReader, Node.layerFileLock)),
    Layer.provideMerge(Core.Host.layerMemory({ env, home, cwd: project, pid: process.pid })),
  )

const crash = Effect.fnUntraced(function* (worker: string) {
  const { process: leader } = yield* (yield* Core.SessionRegistry).resolve(worker)
  process.kill(-leader!.pid, "SIGKILL")
})

describeWithTmux("the scenarios that the in-memory agents pass", async () => {
  const box = await sharedSandbox()
  const runtime = ManagedRuntime.make(layerIn(box))
  afterAll(() => runtime.dispose())
  const director: Director = {
    on: (prompt, steps) => Effect.sync(() => box.model.on(prompt, steps)),
    turns: (prompt) => Effect.sync(() => box.model.turns(prompt)),
    crash: (worker) => Effect.provide(crash(worker), runtime),
  }

  for (const agent of AGENTS)
    for (const mode of ["terminal", "headless"] as const)
      describe(`the real ${agent}, ${mode}`, () => {
        const spawn = Effect.flatMap(Core.Workers, (workers) =>
          workers.spawn({ agent, headless: mode === "headless", worktree: false }),
        )
        let spawned: Promise<Effect.Effect.Success<typeof spawn>> | undefined
        afterAll(async () => {
          const id = (await spawned)?.worker.id
          if (id) await runtime.runPromise(Effect.flatMap(Core.Workers, ({ close }) => close(id, { force: true })))
        })
        for (const { name, run } of workerScenarios.filter((scenario) => (scenario.mode ?? mode) === mode))
          test(name, async ({ signal }) => {
            const { worker } = await (spawned ??= runtime.runPromise(spawn))
            await runtime.runPromise(run(worker, director), { signal })
          })
      })
})
