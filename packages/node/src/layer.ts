import { fileURLToPath } from "node:url"
import {
  type Conversations,
  layerAgentSessionScanner,
  layerConversations,
  layerEventLog,
  layerProjectCatalog,
  layerSessionRegistry,
  layerWorkers,
  layerWorktrees,
  type ProjectCatalog,
  type SettingsOptions,
  type TerminalBackend,
  type Workers,
  type WorkersDependencies,
} from "@muster/core"
import { Layer } from "effect"
import { layerBase } from "./base.ts"
import { layerFileLock } from "./NodeFileLock.ts"
import { layerProcessLauncher } from "./processes/launcher.ts"
import { layerProcessTracker } from "./processes/tracker.ts"
import { layerTerminal } from "./terminals/terminal.ts"

export interface MusterOptions<E = never> extends SettingsOptions {
  /** The host's own list of projects. Default: the one that `muster projects` keeps. */
  readonly catalog?: Layer.Layer<ProjectCatalog, E>
  /** The host's own terminal. It lives in this process, so queued messages are then delivered here too. */
  readonly terminal?: Layer.Layer<TerminalBackend, E>
}

export type MusterServices = Workers | Conversations | ProjectCatalog | WorkersDependencies

/** Carries a host's settings to the runners that it starts. */
export const OVERRIDES_VARIABLE = "MUSTER_RUNNER_SETTINGS"

/** Everything on Node. It starts no process and writes nothing until it is used. Workers outlive its scope. */
export const layerMuster = <E = never>(options: MusterOptions<E> = {}): Layer.Layer<MusterServices, E> => {
  // The library and the command line are built into folders side by side.
  const argv = [process.execPath, fileURLToPath(new URL("../cli/runner.js", import.meta.url))]
  const runner = options.terminal
    ? undefined
    : { argv, env: { [OVERRIDES_VARIABLE]: JSON.stringify(options.overrides ?? {}) } }
  const terminal: Layer.Layer<TerminalBackend, E, Layer.Layer.Context<typeof layerTerminal>> = options.terminal ??
  layerTerminal
  const catalog: Layer.Layer<ProjectCatalog, E, Layer.Layer.Context<typeof layerProjectCatalog>> = options.catalog ??
  layerProjectCatalog
  return layerWorkers({ runner }).pipe(
    Layer.provideMerge(Layer.mergeAll(layerWorktrees, layerConversations, layerAgentSessionScanner(), terminal)),
    Layer.provideMerge(Layer.merge(layerSessionRegistry, catalog)),
    Layer.provideMerge(Layer.mergeAll(layerEventLog, layerProcessLauncher, layerProcessTracker)),
    Layer.provideMerge(Layer.merge(layerBase(options), layerFileLock)),
  )
}
