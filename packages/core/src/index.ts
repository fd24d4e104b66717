export type * from "./agents/abilities.ts"
export { acpAgent, type AcpAgentOptions } from "./agents/acp/agent.ts"
export type * from "./agents/Agent.ts"
export type { AgentProtocol, WireName } from "./agents/protocol.ts"
export type * from "./agents/AgentHistory.ts"
export {
  Agents,
  type AgentsService,
  checkAgentFilter,
  layerAgents,
  layerConfiguredAgents,
  listAgents,
  type LoadAgent,
} from "./agents/Agents.ts"
/** Readers for JSON of an unknown shape, such as an agent's records. */
export * as Json from "./agents/json.ts"
export { historyOf } from "./agents/histories.ts"

export * from "./history/AgentSessionScanner.ts"
export * from "./history/Conversations.ts"
export * from "./history/ProjectCatalog.ts"
export { layerConversations } from "./history/conversation/conversations.ts"
export { followWorker } from "./workers/followWorker.ts"
export { readUsage, workerSessions } from "./history/index/workerSessions.ts"
export { projectRoot } from "./history/projectRoot.ts"
export { addProjects, layerProjectCatalog, removeProjects } from "./history/projects.ts"
export { layerAgentSessionScanner, type ScannerOptions } from "./history/scan/scanner.ts"
export * from "./history/SessionIndex.ts"

export { importClaudeTeam } from "./team/import/import.ts"

export * from "./doctor/Doctor.ts"
export { layerDoctor } from "./doctor/layer.ts"
export { examineAgents } from "./doctor/programs.ts"

export * from "./dashboard/everyWorker.ts"
export { FleetMonitor, layerFleetMonitor } from "./dashboard/FleetMonitor.ts"
export { layerLiveConversations, LiveConversations } from "./dashboard/LiveConversations.ts"
export { layerLiveTerminals, LiveTerminals } from "./dashboard/LiveTerminals.ts"
export { layerMergeRuns, MergeRuns } from "./dashboard/MergeRuns.ts"
export { layerSessionEvents, SessionEvents } from "./dashboard/SessionEvents.ts"

export * from "./log/EventLog.ts"
export { layerEventLog } from "./log/layer.ts"
export { pruneEvents, type PruneOptions } from "./log/prune.ts"

export { type FleetEventPage, type FleetEventQuery, followWorkerEvents, readWorkerEvents } from "./machines/events.ts"
export { layerFleet } from "./machines/fleet.ts"
export { layerFleetMerging } from "./machines/fleetMerging.ts"
export { runForeground } from "./machines/handlers.ts"
export { knownMachines } from "./machines/lastSeen.ts"
export { layerMachines } from "./machines/layer.ts"
export { execInWorker, workerDirectory } from "./machines/locate.ts"
export { Machines, type NewMachine } from "./machines/Machines.ts"
export { type RpcOptions, serveRpc } from "./machines/serve.ts"
export * from "./machines/Ssh.ts"
export { usageOfWorker } from "./machines/usage.ts"

export * from "./merging/Branches.ts"
export { layerBranches } from "./merging/git/layer.ts"
export { layerMerging } from "./merging/layer.ts"
export * from "./merging/Merging.ts"

export { nearest } from "./nearest.ts"

export { layerSessionRegistry } from "./registry/layer.ts"
export { newRecord } from "./registry/record.ts"
export { hasEnded } from "./registry/states.ts"

export {
  type ConfigWriter,
  explainSettings,
  getConfig,
  getRepositoryConfig,
  initConfig,
  isByRepository,
  setConfig,
  setRepositoryConfig,
  unsetConfig,
} from "./settings/config.ts"
export { layerSettings } from "./settings/layer.ts"
export * from "./settings/Settings.ts"

export { type CleanOptions, cleanSwarms } from "./swarm/clean.ts"
export {
  type ConnectionOptions as SwarmConnectionOptions,
  openConnection as openSwarmConnection,
} from "./swarm/connection.ts"
export { describeProblem as describeSwarmProblem } from "./swarm/file/Findings.ts"
export { swarmJsonSchema } from "./swarm/file/jsonSchema.ts"
export { DEFAULT_SWARM_FILE, type SwarmFileOptions, validateSwarm } from "./swarm/file/load.ts"
export { initSwarm } from "./swarm/file/template.ts"
export type { SwarmError, SwarmReadServices, SwarmServices } from "./swarm/needs.ts"
export { answerSwarmHook, openSwarmGate, type SwarmGateOptions } from "./swarm/permissions/gate.ts"
export { runningSwarms, showSwarmRun, watchSwarmRun } from "./swarm/report.ts"
export { listSwarmRuns } from "./swarm/run/listing.ts"
export { guardRun as guardSwarmRun } from "./swarm/run/teardown.ts"
export { restoreSwarm, type RunOptions, type StartOptions, startSwarm, type SwarmResult } from "./swarm/start.ts"
export type { Launch as SwarmLaunch, LaunchInput as SwarmLaunchInput, SwarmAgent } from "./agents/SwarmAgent.ts"
export { SwarmCommand } from "./swarm/SwarmCommand.ts"

export * from "./system/FileLock.ts"
export * from "./system/FileReader.ts"
export { type Environment, Host, makeResolvePath } from "./system/Host.ts"
export { parseJson } from "./system/lines.ts"
export { writePrivate } from "./system/privateFiles.ts"
export * from "./system/ProcessLauncher.ts"
export * from "./system/ProcessTracker.ts"
export * from "./system/TerminalBackend.ts"
export * from "./system/TerminalStream.ts"

export { layerTasks, type TasksDependencies, type TasksOptions } from "./tasks/layer.ts"
export { TaskRecord } from "./tasks/record.ts"
export { layerTargets, Targets } from "./tasks/Targets.ts"
export * from "./tasks/Tasks.ts"
export * from "./tasks/TaskStore.ts"

export type { WorkersDependencies } from "./workers/needs.ts"
export { layerWorkers, type WorkersOptions } from "./workers/layer.ts"
export * from "./registry/SessionRegistry.ts"
export * from "./workers/Workers.ts"
export { reachableWorkers, retryWorker, withdrawMessages } from "./workers/messages/queue.ts"
export { readReplaced } from "./dashboard/replaced.ts"
export { readUsageLimits } from "./dashboard/limits.ts"
export { MAX_MESSAGE_BYTES } from "./workers/store/outbox.ts"
export { commandFor, howToAnswer } from "./workers/refusals.ts"

export { layerWorktrees } from "./worktrees/layer.ts"
export * from "./worktrees/Worktrees.ts"
