import { Effect } from "effect"
import type { AgentHistory } from "../AgentHistory.ts"
import { parser } from "./entries.ts"
import { meter } from "./meter.ts"
import { runningStatuses, stateOf } from "./statusFile.ts"
import { titles } from "./titles.ts"
import { briefHead, fileAt, head, list, subagent } from "./transcripts.ts"

export const claudeHistory: AgentHistory = {
  list,
  recognises: (record) => ["sessionId", "uuid", "leafUuid", "message"].some((key) => key in record),
  fileAt,
  subagent,
  head,
  briefHead,
  parser,
  meter,
  titles,
  running: (home) =>
    Effect.map(runningStatuses(home), (all) => new Map(all.map((status) => [status.sessionId, stateOf(status)]))),
  resumeCommand: (id) => ["claude", "--resume", id],
}
