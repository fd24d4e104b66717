import type { Worker, WorkerRecord, WorkerState } from "@muster/contracts"
import { Predicate } from "effect"
import type { Entry } from "../log/ledger.ts"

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

const textOf = (value: unknown): string | undefined => (Predicate.isString(value) && value !== "" ? value : undefined)

/** claude-team wrote its workers' times in local time with no zone, which is how `Date` reads such a time. */
const timeOf = (value: unknown): string | undefined => {
  // `Date` would guess at any other form, such as 03.02.2026.
  const time = Predicate.isString(value) && /^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value) : NaN
  return Number.isNaN(time) ? undefined : new Date(time).toISOString()
}

/** Our fields, from those of claude-team and its successor. */
export const translated = (entry: Entry): Entry & { readonly created_at: string } => {
  const terminal = textOf(entry.terminal_id)
  const rollout = textOf(entry.codex_jsonl_path)
  const createdAt = timeOf(entry.created_at) ?? timeOf(entry.state_since) ?? new Date(0).toISOString()
  const seen = [createdAt, timeOf(entry.last_activity), timeOf(entry.last_event_ts)].filter(Predicate.isString)
  return {
    ...entry,
    name: textOf(entry.name),
    terminal_id: terminal === undefined || terminal.includes(":") ? terminal : `iterm:${terminal}`,
    project_path: textOf(entry.project_path) ?? entry.project,
    project_root: entry.project_root ?? entry.main_repo_path ?? entry.project_path ?? entry.project,
    created_at: createdAt,
    last_activity: seen.sort().at(-1),
    state_since: timeOf(entry.state_since),
    coordinator_annotation: entry.coordinator_annotation ?? entry.coordinator_badge,
    issue_id: entry.issue_id ?? entry.bead,
    // It named each branch after its worktree's folder.
    worktree_branch: entry.worktree_branch ?? textOf(entry.worktree_path)?.split("/").at(-1),
    agent_session_id:
      entry.agent_session_id ?? entry.claude_session_id ?? rollout?.match(/([\da-f-]{36})\.jsonl$/)?.[1],
    transcript_path: entry.transcript_path ?? rollout,
  }
}
