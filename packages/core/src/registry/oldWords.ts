import type { Worker, WorkerRecord, WorkerState } from "@muster/contracts"

/** claude-team's `state`, with one word more: it could not tell that a worker had stopped. */
export type EventState = "active" | "idle" | "stopped" | "closed"

/** A worker in claude-team's words, for the log and the MCP tools. */
export interface OldWords {
  readonly claude_session_id: string | null
  readonly status: "spawning" | "ready" | "busy"
  readonly source: "registry" | "event_log"
  readonly is_idle: boolean
  /** These three only for stopped and closed workers. */
  readonly event_state?: EventState
  readonly recovered_at?: string
  readonly last_event_ts?: string
}

export const eventStateOf = (state: WorkerState): EventState =>
  state === "idle" || state === "stopped" || state === "closed" ? state : "active"

export const oldWords = ({
  agent,
  sessionId,
  state,
  stateSince,
  lastActivityAt,
}: Pick<Worker, "agent" | "sessionId" | "state" | "stateSince" | "lastActivityAt">): OldWords => {
  const isGone = state === "stopped" || state === "closed"
  const isReady = isGone || state === "idle"
  return {
    claude_session_id: agent === "claude" ? sessionId : null,
    status: isReady ? "ready" : state === "starting" ? "spawning" : "busy",
    source: isGone ? "event_log" : "registry",
    is_idle: isReady,
    ...(isGone && {
      event_state: state,
      recovered_at: stateSince,
      last_event_ts: state === "closed" ? stateSince : lastActivityAt,
    }),
  }
}

/** A record as the log holds it, beside claude-team's keys. */
export const withOldWords = (record: WorkerRecord): WorkerRecord & OldWords & { readonly state: EventState } => ({
  ...record,
  ...oldWords({
    agent: record.agent_type,
    sessionId: record.agent_session_id,
    state: record.worker_state,
    stateSince: record.state_since,
    lastActivityAt: record.last_activity,
  }),
  state: eventStateOf(record.worker_state),
})
