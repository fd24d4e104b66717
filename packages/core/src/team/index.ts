// claude-team's MCP tools, for any server to offer. This is `agent-muster/compat`.
export { makeTeamOffer, type TeamOffer } from "./offer.ts"
export { failureView } from "./tools/failures.ts"
export type { TeamServices, TeamTool } from "./tools/tool.ts"
export { workflowPrompt, WORKFLOWS } from "./tools/workflows.ts"
