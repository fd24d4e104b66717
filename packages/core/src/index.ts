// What a host needs. docs/library.md describes it, and api/core.txt lists it.

export type { AgentHeadless, AgentTerminal } from "./agents/abilities.ts"
export { acpAgent } from "./agents/acp/agent.ts"
export type { Agent } from "./agents/Agent.ts"
export type { AgentHistory, Entry, Parser } from "./agents/AgentHistory.ts"
export { Agents, layerAgents, listAgents } from "./agents/Agents.ts"
/** Readers for JSON of an unknown shape, such as an agent's records. */
export * as Json from "./agents/json.ts"
export type { AgentProtocol } from "./agents/protocol.ts"
export type { SwarmAgent } from "./agents/SwarmAgent.ts"

export { Doctor } from "./doctor/Doctor.ts"
export { layerDoctor } from "./doctor/layer.ts"

export { Forge, FORGE_POLL_INTERVAL, type HostedRepository, type Issue, type PullRequestState } from "./forge/Forge.ts"
export type { ForgeDriver } from "./forge/ForgeDriver.ts"
export { inert } from "./forge/inert.ts"
export { makeForge } from "./forge/make.ts"

export { AgentSessionScanner, type ScanOptions } from "./history/AgentSessionScanner.ts"
export { layerConversations } from "./history/conversation/conversations.ts"
export { type ConversationError, Conversations, type ReadOptions } from "./history/Conversations.ts"
export { ProjectCatalog } from "./history/ProjectCatalog.ts"
export { layerProjectCatalog } from "./history/projects.ts"
export { layerAgentSessionScanner } from "./history/scan/scanner.ts"
export { type SearchOptions, SessionIndex, type UsageOptions } from "./history/SessionIndex.ts"

export { Init } from "./init/Init.ts"
export { layerInit } from "./init/layer.ts"

export { EventLog, type EventPage, type EventQuery } from "./log/EventLog.ts"
export { layerEventLog } from "./log/layer.ts"

export { layerFleet } from "./machines/fleet.ts"
export { layerFleetMerging } from "./machines/fleetMerging.ts"
export { layerMachines } from "./machines/layer.ts"
export { Machines } from "./machines/Machines.ts"
export { Ssh } from "./machines/Ssh.ts"

export { Branches } from "./merging/Branches.ts"
export { layerBranches } from "./merging/git/layer.ts"
export { layerMerging } from "./merging/layer.ts"
export { type Change, Gatekeeper, type GateRule, layerGatekeeper } from "./gate/Gatekeeper.ts"
export { type MergeOptions, Merging, type MergingError } from "./merging/Merging.ts"

export { layerSessionRegistry } from "./registry/layer.ts"
export { SessionRegistry } from "./registry/SessionRegistry.ts"

export { layerSettings } from "./settings/layer.ts"
export { Settings, type SettingsOptions } from "./settings/Settings.ts"

export { cleanSwarms } from "./swarm/clean.ts"
export { validateSwarm } from "./swarm/file/load.ts"
export { runningSwarms, showSwarmRun, watchSwarmRun } from "./swarm/report.ts"
export { listSwarmRuns } from "./swarm/run/listing.ts"
export { restoreSwarm, startSwarm } from "./swarm/start.ts"
export { SwarmCommand } from "./swarm/needs.ts"

export { FileLock } from "./system/FileLock.ts"
export { FileReader } from "./system/FileReader.ts"
export { Host } from "./system/Host.ts"
export { LocalHttp } from "./system/LocalHttp.ts"
export { ProcessLauncher, type Program } from "./system/ProcessLauncher.ts"
export { ProcessTracker } from "./system/ProcessTracker.ts"
export { type Confinement, type CopiedFolder, type CopiedRepository, Sandbox } from "./system/Sandbox.ts"
export { type Key, type OpenRequest, type Pane, TerminalBackend, type TerminalRef } from "./system/TerminalBackend.ts"
export { TerminalStream } from "./system/TerminalStream.ts"

export { layerTasks } from "./tasks/layer.ts"
export { TaskRecord } from "./tasks/record.ts"
export { type TaskRunOptions, Tasks, type TasksError } from "./tasks/Tasks.ts"
export { TaskStore, type TaskStoreService } from "./tasks/TaskStore.ts"

export { followWorker } from "./workers/followWorker.ts"
export { layerWorkers } from "./workers/layer.ts"
export type { WorkersDependencies } from "./workers/needs.ts"
export { RelayProgram } from "./workers/runtimes/protocol/RelayProgram.ts"
export { type ControlError, type LookupError, type SpawnError, type SystemError, Workers } from "./workers/Workers.ts"

export { layerWorktrees } from "./worktrees/layer.ts"
export { Worktrees } from "./worktrees/Worktrees.ts"
