import {
  type Conversations,
  type Forge,
  layerAgentSessionScanner,
  layerConversations,
  layerEventLog,
  layerFleet,
  layerMachines,
  layerProjectCatalog,
  layerSessionRegistry,
  layerWorkers,
  layerWorktrees,
  type Machines,
  type GateRule,
  type ProjectCatalog,
  RelayProgram,
  type TaskStore,
  type TerminalBackend,
  type Workers,
  type WorkersDependencies,
} from "@muster/core"
import { Layer } from "effect"
import { type BaseOptions, layerBase } from "./base.ts"
import { builtProgram } from "./built.ts"
import { layerFileLock } from "./NodeFileLock.ts"
import { layerLocalHttp } from "./NodeLocalHttp.ts"
import { layerProcessLauncher } from "./processes/launcher.ts"
import { layerProcessTracker } from "./processes/tracker.ts"
import { layerSandbox } from "./sandbox/layer.ts"
import { layerSsh } from "./ssh.ts"
import { layerTerminal } from "./terminals/terminal.ts"

/** The options of `layerMuster`. */
export interface MusterOptions<E = never> extends BaseOptions {
  /** The host's own list of projects. Default: the one that `muster projects` keeps. */
  readonly catalog?: Layer.Layer<ProjectCatalog, E>
  /** The host's own terminal. It lives in this process, so queued messages are then delivered here too. */
  readonly terminal?: Layer.Layer<TerminalBackend, E>
  /** More rules for the gate that tasks' work must pass. */
  readonly gate?: ReadonlyArray<GateRule>
  /** The host's own place for the backlog. Default: the one that the settings choose. */
  readonly taskStore?: Layer.Layer<TaskStore, E>
  /** The host's own forge. Default: the one that a repository's remote names. */
  readonly forge?: Layer.Layer<Forge, E>
}

export type LocalServices = Workers | Conversations | ProjectCatalog | WorkersDependencies
export type ControlServices = LocalServices | Machines

/** Carries a host's settings to the runners that it starts. */
export const OVERRIDES_VARIABLE = "MUSTER_RUNNER_SETTINGS"

/** The relay that is built with muster, for workers that ask and for ACP agents. */
export const layerRelayProgram: Layer.Layer<RelayProgram> = Layer.sync(RelayProgram, () => [
  process.execPath,
  builtProgram("runner"),
  "--relay",
])

/** `layerMuster` without the index, the doctor and swarms, whose code most commands never load. */
export const layerControl = <E = never>(options: MusterOptions<E> = {}): Layer.Layer<ControlServices, E> =>
  layerFleet.pipe(
    Layer.provideMerge(Layer.provide(layerMachines, layerSsh)),
    Layer.provideMerge(layerLocalControl(options)),
  )

/** `layerControl` for this machine's workers alone. */
export const layerLocalControl = <E = never>(options: MusterOptions<E> = {}): Layer.Layer<LocalServices, E> => {
  const argv = [process.execPath, builtProgram("runner")]
  const runner = options.terminal
    ? undefined
    : {
        argv,
        env: { [OVERRIDES_VARIABLE]: JSON.stringify(options.overrides ?? {}) },
        lacks: options.agents?.map(({ name }) => name),
      }
  const terminal: Layer.Layer<TerminalBackend, E, Layer.Layer.Context<typeof layerTerminal>> = options.terminal ??
  layerTerminal
  const catalog: Layer.Layer<ProjectCatalog, E, Layer.Layer.Context<typeof layerProjectCatalog>> = options.catalog ??
  layerProjectCatalog
  return layerWorkers({ runner }).pipe(
    Layer.provideMerge(Layer.mergeAll(layerWorktrees, layerConversations, layerAgentSessionScanner(), terminal)),
    Layer.provideMerge(Layer.merge(layerSessionRegistry, catalog)),
    Layer.provideMerge(Layer.mergeAll(layerEventLog, layerSandbox, layerProcessTracker)),
    Layer.provideMerge(layerProcessLauncher),
    Layer.provideMerge(Layer.mergeAll(layerBase(options), layerFileLock, layerLocalHttp, layerRelayProgram)),
  )
}
