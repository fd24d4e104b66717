import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as Core from "@muster/core"
import * as Node from "@muster/node"
import type { ConformanceServices } from "@muster/node/testing/index"
import { Layer } from "effect"
import { MUSTER, type Sandbox } from "./sandbox.ts"

export const layerSandbox = Node.layerSandboxWith(MUSTER.replace(/muster\.js$/, "sandbox.js"))

/** The real layers, with the sandbox in place of this process's own environment. */
export const layerIn = (
  { env, home, project }: Sandbox,
  reader: Layer.Layer<Core.FileReader> = Node.layerFileReader,
  agents: ReadonlyArray<Core.Agent> = [],
): Layer.Layer<ConformanceServices, unknown> =>
  Core.layerWorkers().pipe(
    Layer.provide(
      Layer.succeed(Core.RelayProgram, [process.execPath, MUSTER.replace(/muster\.js$/, "runner.js"), "--relay"]),
    ),
    Layer.provideMerge(
      Layer.mergeAll(Core.layerWorktrees, Core.layerConversations, Core.layerAgentSessionScanner(), Node.layerTmux),
    ),
    Layer.provideMerge(Layer.mergeAll(Core.layerSessionRegistry, Core.layerProjectCatalog, layerSandbox)),
    Layer.provideMerge(Layer.mergeAll(Core.layerEventLog, Node.layerProcessLauncher, Node.layerProcessTracker)),
    Layer.provideMerge(Layer.mergeAll(Core.layerSettings(), Core.layerAgents(agents), Node.layerLocalHttp)),
    Layer.provideMerge(Layer.mergeAll(NodeFileSystem.layer, NodePath.layer, reader, Node.layerFileLock)),
    Layer.provideMerge(Core.Host.layerMemory({ env, home, cwd: project, pid: process.pid })),
  )
