import { FileSystem } from "@effect/platform"
import { describe, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { layerAgents } from "../agents/Agents.ts"
import { layerProbesMemory } from "./contracts/probes.ts"
import * as Testing from "./index.ts"

const REPO = "/home/dev/shop"

const twins = Layer.mergeAll(
  Testing.layerProcessTrackerMemory,
  Testing.layerProcessLauncherMemory,
  Testing.layerTerminalMemory,
  Testing.layerWorktreesMemory,
  Testing.layerSandboxMemory,
  layerProbesMemory,
).pipe(
  Layer.provideMerge(Testing.layerSessionRegistryMemory),
  Layer.provideMerge(Layer.merge(Testing.layerSettingsMemory(), layerAgents())),
  Layer.provideMerge(
    Layer.mergeAll(Testing.layerMemoryMachine, Testing.layerFilesMemory, Testing.Host.layerMemory({ cwd: REPO })),
  ),
)

const makeRepository = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  for (const folder of [".git", "src"]) yield* fs.makeDirectory(`${REPO}/${folder}`, { recursive: true })
  yield* fs.writeFileString(`${REPO}/src/app.txt`, "one\n")
})

describe("the in-memory terminal", () => {
  for (const { name, run } of Testing.terminalBackendContract) it.live(name, () => Effect.provide(run, twins))
})

describe("the in-memory processes", () => {
  for (const { name, run } of Testing.processTrackerContract) it.live(name, () => Effect.provide(run, twins))
})

describe("the in-memory sandbox", () => {
  for (const { name, run } of Testing.sandboxContract) it.live(name, () => Effect.provide(run, twins))
})

describe("the in-memory worktrees", () => {
  for (const { name, run } of Testing.worktreesContract)
    it.effect(name, () => Effect.provide(Effect.zipRight(makeRepository, run), twins))
})
