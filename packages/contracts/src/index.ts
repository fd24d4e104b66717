// What a host needs: the schemas of what the services, `--json` and HTTP give and take, and the errors.

export { Advice, commandOf, explain, type Notice } from "./advice.ts"
export { AgentName, InvalidInputError, SessionId, WorkerId } from "./common.ts"

export { Device, Invitation } from "./api/devicesGroup.ts"
export * from "./api/fleet.ts"
export * from "./api/MusterApi.ts"
export { StreamEvent } from "./api/stream.ts"

export * from "./forge/errors.ts"

export * from "./history/errors.ts"
export { Conversation, Message, ToolCall } from "./history/messages.ts"
export * from "./history/search.ts"
export * from "./history/sessions.ts"
export { TokenTotals, UsageGrouping, UsageReport, UsageRow } from "./history/usage.ts"

export * from "./machines/machine.ts"

export { SwarmFileError, SwarmProblem, SwarmValidation } from "./swarm/file.ts"
export * from "./swarm/runs.ts"

export * from "./system/errors.ts"
export * from "./system/processes.ts"
export * from "./system/settings.ts"

export * from "./tasks/gate.ts"
export * from "./tasks/init.ts"
export * from "./tasks/morning.ts"
export * from "./tasks/task.ts"

export * from "./workers/errors.ts"
export * from "./workers/events.ts"
export * from "./workers/merging.ts"
export * from "./workers/options.ts"
export * from "./workers/requests.ts"
export { MergeRun } from "./workers/review.ts"
export * from "./workers/terminal.ts"
export * from "./workers/upkeep.ts"
export * from "./workers/worker.ts"
export * from "./workers/worktrees.ts"
