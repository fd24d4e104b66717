// What node and the command line need besides. It is not published, and changes freely.

export * from "./index.ts"

export { checkAgentFilter, layerConfiguredAgents, type LoadAgent } from "./agents/Agents.ts"

export { allWorkersFor, forEachWorker, longestWaiting } from "./dashboard/everyWorker.ts"
export { FleetMonitor, layerFleetMonitor } from "./dashboard/FleetMonitor.ts"
export { readUsageLimits } from "./dashboard/limits.ts"
export { layerLiveConversations, LiveConversations } from "./dashboard/LiveConversations.ts"
export { layerLiveTerminals, LiveTerminals } from "./dashboard/LiveTerminals.ts"
export { layerMergeRuns, MergeRuns } from "./dashboard/MergeRuns.ts"
export { readReplaced } from "./dashboard/replaced.ts"
export { layerSessionEvents, SessionEvents } from "./dashboard/SessionEvents.ts"

export { examineAgents } from "./doctor/programs.ts"

export type { SessionQuery } from "./history/AgentSessionScanner.ts"
export type { ConversationRef } from "./history/Conversations.ts"
export { readUsage } from "./history/index/workerSessions.ts"
export { projectRoot } from "./history/projectRoot.ts"
export { addProjects, removeProjects } from "./history/projects.ts"

export { pruneEvents, type PruneOptions } from "./log/prune.ts"

export { knownMachines } from "./machines/lastSeen.ts"
export type { NewMachine } from "./machines/Machines.ts"
export { runForeground, serveRpc } from "./machines/serve.ts"
export type { SshCommand } from "./machines/Ssh.ts"

export { nearest } from "./nearest.ts"

export { newRecord } from "./registry/record.ts"
export { hasEnded } from "./registry/states.ts"

export {
  addToConfig,
  changeConfig,
  explainSettings,
  getConfig,
  getRepositoryConfig,
  initConfig,
} from "./settings/config.ts"

export type { CleanOptions } from "./swarm/clean.ts"
export {
  type ConnectionOptions as SwarmConnectionOptions,
  openConnection as openSwarmConnection,
} from "./swarm/connection.ts"
export { describeProblem as describeSwarmProblem } from "./swarm/file/Findings.ts"
export { swarmJsonSchema } from "./swarm/file/jsonSchema.ts"
export { DEFAULT_SWARM_FILE } from "./swarm/file/load.ts"
export { initSwarm } from "./swarm/file/template.ts"
export { answerSwarmHook, openSwarmGate, type SwarmGateOptions } from "./swarm/permissions/gate.ts"
export { guardRun as guardSwarmRun } from "./swarm/run/teardown.ts"
export type { RunOptions, SwarmResult } from "./swarm/start.ts"

export type { FileInfo } from "./system/FileReader.ts"
export { type Environment, makeResolvePath } from "./system/Host.ts"
export { parseJson } from "./system/lines.ts"
export { writePrivate } from "./system/privateFiles.ts"
export type { ProgramOutput } from "./system/ProcessLauncher.ts"
export { WORKER_VARIABLE, type ProcessInfo } from "./system/ProcessTracker.ts"
export type { PaneLink } from "./system/TerminalStream.ts"

export { MAX_TASK_FILE_BYTES, type TaskListOptions, type TaskReportOptions } from "./tasks/Tasks.ts"
export { readBacklog } from "./tasks/view.ts"

export { importClaudeTeam } from "./team/import/import.ts"
export { PERMISSION_SWITCH } from "./team/import/oldConfig.ts"

export { unsafeElapsedMs } from "./time.ts"

export { MAX_MESSAGE_BYTES } from "./workers/store/outbox.ts"
export { toResume } from "./workers/view.ts"

export type { CreateWorktree } from "./worktrees/Worktrees.ts"
export { reportInMarkdown } from "./tasks/report/markdown.ts"
