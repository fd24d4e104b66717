import { FileSystem } from "@effect/platform"
import { FileError } from "@muster/contracts"
import { Effect, Layer, Random, Record } from "effect"
import type { Agent } from "../agents/Agent.ts"
import { layerAgents } from "../agents/Agents.ts"
import type { Forge } from "../forge/Forge.ts"
import type { GateRule } from "../gate/Gatekeeper.ts"
import type { Conversations } from "../history/Conversations.ts"
import type { ProjectCatalog } from "../history/ProjectCatalog.ts"
import { layerAgentSessionScanner } from "../history/scan/scanner.ts"
import { layerConversations } from "../history/conversation/conversations.ts"
import { layerFleet } from "../machines/fleet.ts"
import { layerFleetMerging } from "../machines/fleetMerging.ts"
import { layerMachines } from "../machines/layer.ts"
import type { Machines } from "../machines/Machines.ts"
import { layerMerging } from "../merging/layer.ts"
import type { Merging } from "../merging/Merging.ts"
import { layerWorkers } from "../workers/layer.ts"
import type { SettingsOptions } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { type Environment, Host } from "../system/Host.ts"
import { layerTasks } from "../tasks/layer.ts"
import type { Tasks } from "../tasks/Tasks.ts"
import type { TaskStore } from "../tasks/TaskStore.ts"
import type { WorkersDependencies } from "../workers/needs.ts"
import type { Workers } from "../workers/Workers.ts"
import { layerScriptedAgents, type ScriptedAgents, type ScriptedAgentsOptions } from "./agents/ScriptedAgents.ts"
import { layerFileLockMemory } from "./fileLock.ts"
import { layerFilesMemory } from "./files.ts"
import { layerGatekeeperMemory } from "./gatekeeper.ts"
import { layerForgeMemory, type MemoryForge } from "./forge/MemoryForge.ts"
import { layerBranchesMemory } from "./git/branches.ts"
import type { MemoryGit } from "./git/MemoryGit.ts"
import { layerProjectCatalogMemory } from "./history.ts"
import { layerMemoryMachine, type MemoryMachine } from "./MemoryMachine.ts"
import { layerNetworkMemory, type MemoryNetwork } from "./network.ts"
import { layerProcessLauncherMemory, layerProcessTrackerMemory } from "./processes.ts"
import { layerRelayMemory } from "./relay.ts"
import { layerSandboxMemory, type MemorySandbox } from "./sandbox.ts"
import { layerSessionRegistryMemory } from "./sessionRegistry.ts"
import { layerSettingsMemory } from "./settings.ts"
import { layerTaskStoreMemory } from "./taskStore.ts"
import { layerTerminalMemory } from "./terminal.ts"
import { layerVirtualClock } from "./virtualClock.ts"
import { layerWorktreesMemory } from "./worktrees.ts"

/** The options of `layerMusterMemory`. */
export interface MusterMemoryOptions extends SettingsOptions, ScriptedAgentsOptions {
  /** More agents. One from `acpAgent` is scripted. The others' programs are yours to install on the `MemoryMachine`. */
  readonly agents?: ReadonlyArray<Agent>
  /** Added to the host's environment. */
  readonly env?: Environment
  /** More rules for the gate. */
  readonly gate?: ReadonlyArray<GateRule>
  /** Default: an empty backlog that isn't shared. */
  readonly taskStore?: Layer.Layer<TaskStore>
  /** Other machines by name, each with a /home/dev/shop of its own. `MemoryNetwork` reaches them. */
  readonly machines?: Readonly<Record<string, Omit<MusterMemoryOptions, "machines">>>
  /** Texts by path, from the project. Default: a README.md. */
  readonly files?: Readonly<Record<string, string>>
}

/** What `layerMusterMemory` gives. */
export type MusterMemoryServices =
  | Workers
  | Tasks
  | TaskStore
  | Merging
  | MemoryGit
  | Forge
  | MemoryForge
  | Conversations
  | ProjectCatalog
  | WorkersDependencies
  | ScriptedAgents
  | MemoryMachine
  | MemorySandbox
  | Machines
  | MemoryNetwork

const HOME = "/home/dev"
const PROJECT = `${HOME}/shop`
const START = Date.UTC(2026, 0, 1, 9)

const layerProject = (files: Readonly<Record<string, string>>): Layer.Layer<never, never, FileSystem.FileSystem> =>
  Layer.effectDiscard(
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      for (const [name, text] of Object.entries({ ".git/HEAD": "ref: refs/heads/main\n", ...files })) {
        const path = name.startsWith("/") ? name : `${PROJECT}/${name}`
        yield* fs.makeDirectory(path.slice(0, path.lastIndexOf("/")), { recursive: true })
        yield* fs.writeFileString(path, text)
      }
    }).pipe(Effect.orDie),
  )

/** As with a kernel lock, the file is made first. Workers take a missing one to mean that nobody holds it. */
const layerLocksOnFiles: Layer.Layer<FileLock, never, FileSystem.FileSystem> = Layer.effect(
  FileLock,
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const locks = yield* FileLock
    const create = (path: string): Effect.Effect<void, FileError> =>
      fs.writeFileString(path, "", { mode: 0o600 }).pipe(
        Effect.unlessEffect(fs.exists(path)),
        Effect.mapError(({ message }) => new FileError({ path, message })),
      )
    return FileLock.of({
      acquire: (path) => Effect.zipRight(create(path), locks.acquire(path)),
      tryAcquire: (path) => Effect.zipRight(create(path), locks.tryAcquire(path)),
    })
  }),
).pipe(Layer.provide(layerFileLockMemory))

const layerOneMachine = (
  options: MusterMemoryOptions,
): Layer.Layer<Exclude<MusterMemoryServices, Machines | MemoryNetwork>> => {
  const { env, files = { "README.md": "# Shop\n" } } = options
  const host = Host.layerMemory({ env: { HOME, PATH: "/usr/bin", ...env }, home: HOME, cwd: PROJECT })
  const store = options.taskStore ?? layerTaskStoreMemory
  return layerTasks().pipe(
    Layer.provideMerge(store),
    Layer.provideMerge(layerMerging),
    Layer.provide(Layer.merge(layerBranchesMemory, layerGatekeeperMemory(options.gate))),
    Layer.provideMerge(layerForgeMemory),
    Layer.provideMerge(layerWorkers()),
    Layer.provideMerge(Layer.mergeAll(layerWorktreesMemory, layerConversations, layerAgentSessionScanner())),
    Layer.provideMerge(Layer.mergeAll(layerTerminalMemory, layerProcessLauncherMemory, layerProcessTrackerMemory)),
    Layer.provideMerge(
      Layer.mergeAll(layerScriptedAgents(options), layerRelayMemory, layerLocksOnFiles, layerProject(files)),
    ),
    Layer.provideMerge(Layer.mergeAll(layerMemoryMachine, layerSessionRegistryMemory, layerProjectCatalogMemory())),
    Layer.provideMerge(
      Layer.mergeAll(
        host,
        layerSandboxMemory,
        layerFilesMemory,
        layerSettingsMemory(options),
        layerAgents(options.agents),
      ),
    ),
  )
}

/**
 * All of muster in memory: the real `Workers`, drivers, scanner and parsers, over twins of the files, log, terminal,
 * processes and worktrees, with scripted agents. The host sits in the repository /home/dev/shop. Its clock is a
 * `TestClock` that jumps ahead whenever every fiber waits, and its ids are seeded, so each run is the same.
 */
export const layerMusterMemory = (options: MusterMemoryOptions = {}): Layer.Layer<MusterMemoryServices> => {
  const { machines = {} } = options
  const overrides = { ...options.overrides, machines: Record.map(machines, (_, destination) => ({ destination })) }
  return Layer.provideMerge(layerFleetMerging, layerFleet).pipe(
    Layer.provideMerge(layerMachines),
    Layer.provideMerge(layerOneMachine({ ...options, overrides })),
    Layer.provideMerge(layerNetworkMemory(Record.map(machines, layerOneMachine))),
    Layer.provideMerge(Layer.suspend(() => Layer.setRandom(Random.make("muster")))),
    Layer.provideMerge(layerVirtualClock(START)),
    // Two of them in one test are two machines.
    Layer.fresh,
  )
}
