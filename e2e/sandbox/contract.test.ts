import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { it } from "@effect/vitest"
import { Host } from "@muster/core"
import { layerProcessLauncher, layerProcessTracker } from "@muster/node"
import { sandboxContract } from "@muster/node/testing/index"
import { Effect, Layer } from "effect"
import { layerSandbox } from "../support/layers.ts"

const layer = layerSandbox.pipe(
  Layer.provideMerge(Layer.mergeAll(layerProcessLauncher, layerProcessTracker, NodeFileSystem.layer)),
  Layer.provide(Host.layerMemory({ env: { PATH: process.env.PATH ?? "" }, cwd: "/", pid: process.pid })),
)

for (const { name, run } of sandboxContract) it.live(name, () => Effect.provide(run, layer))
