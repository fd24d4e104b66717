import { Schema } from "effect"
import { advice, failure } from "../advice.ts"
import { AgentName, SessionId, Timestamp, WorkerId } from "../common.ts"
import { ProcessIdentity } from "../system/processes.ts"
import { FailureCause, Limit, SwarmMembership, UsageWindow, WaitingFor, WorkerMode, WorkerState } from "./worker.ts"

/** One line of the event log. Types and keys that this version doesn't know are kept. */
export const LogEvent = Schema.Struct({
  /** Rises with each event. A reader's cursor is the last `seq` that it saw. */
  seq: Schema.Int,
  /** When the event was appended. `data.at` is when the agent signalled it. */
  ts: Timestamp,
  type: Schema.String,
  worker_id: Schema.NullOr(Schema.String),
  data: Schema.Record({ key: Schema.String, value: Schema.Unknown }),
  /** On another machine's event: whose log it is from, and so whose `seq` and clock. */
  machine: Schema.optional(Schema.String),
}).annotations({ parseOptions: { onExcessProperty: "preserve" } })
export type LogEvent = typeof LogEvent.Type

/** Events in order of time, and where to go on from. */
export const WorkerEvents = Schema.Struct({
  events: Schema.Array(LogEvent),
  /** The last `seq` of this machine's log. Pass it as `after` to go on from here. */
  cursor: Schema.Int,
  /** The same for each other machine. That of one which didn't answer stays where it was. */
  cursors: Schema.Record({ key: Schema.String, value: Schema.Int }),
  /** Torn or damaged lines that were passed over. */
  damagedLines: Schema.Int,
})
export type WorkerEvents = typeof WorkerEvents.Type

/** An event to append. The log gives it its `seq` and time. */
export type NewEvent = Omit<LogEvent, "seq" | "ts">

/** The types whose `data` is a whole worker record. The first four are claude-team's. */
export const WorkerEventType = Schema.Literal(
  "worker_started",
  "worker_active",
  "worker_idle",
  "worker_closed",
  "worker_waiting",
  "worker_stuck",
  "worker_stopped",
  "worker_resumed",
  "worker_updated",
)
export type WorkerEventType = typeof WorkerEventType.Type

const nullable = Schema.NullOr
const Text = nullable(Schema.String)

/** What the log knows of a worker. claude-team's other keys (`status`, `state`…) are derived when it is written. */
export const WorkerRecord = Schema.Struct({
  /** The worker's id: claude-team's name for it. */
  session_id: WorkerId,
  terminal_id: Text,
  name: Schema.String,
  project_path: Schema.String,
  created_at: Timestamp,
  last_activity: Timestamp,
  coordinator_annotation: Text,
  worktree_path: Text,
  main_repo_path: Text,
  agent_type: AgentName,

  mode: WorkerMode,
  /** It is headless, and waits for a person where its agent asks. */
  asks: Schema.optional(Schema.Boolean),
  sandbox: Schema.optional(Schema.Boolean),
  read_only: Schema.optional(Schema.Boolean),
  worker_state: WorkerState,
  state_since: Timestamp,
  waiting_for: nullable(WaitingFor),
  last_error: Text,
  /** What to do about a message that was not delivered. */
  advice,
  project_root: Schema.String,
  worktree_branch: Text,
  worktree_base: Text,
  /** The branch that its work is for. */
  worktree_target: Schema.optional(Schema.String),
  /** The commit of that branch which it began from. */
  worktree_start: Schema.optional(Schema.String),
  /** The first of its ten ports. */
  port: Schema.optional(Schema.Int),
  issue_id: Text,
  swarm: nullable(SwarmMembership),
  /** Null: the default home of whoever launches it. */
  agent_home: Text,
  agent_session_id: nullable(SessionId),
  transcript_path: Text,
  /** The sessions that it had before this one. */
  earlier_sessions: Schema.optional(Schema.Array(Schema.String)),
  budget_usd: Schema.optional(Schema.Number),
  /** The bytes of the transcript whose turns are logged. */
  transcript_offset: Schema.Int,
  /** Names the turn whose start is logged and whose end is not. */
  open_turn: Text,
  /** Names a turn that shows no sign of life. */
  stuck_turn: Schema.optional(Text),
  /** Names a turn that ignored an interrupt, for which its agent was ended. */
  forced_turn: Schema.optional(Schema.String),
  /** Names the turn that ended last. */
  last_turn: Schema.optional(Schema.String),
  /** Why that turn failed. */
  cause: Schema.optional(nullable(FailureCause)),
  /** That turn was cut off by the end of its agent. */
  cut_off: Schema.optional(Schema.Boolean),
  /** That turn hit a usage limit, at this time. */
  limit: Schema.optional(nullable(Schema.Struct({ ...Limit.fields, at: Timestamp }))),
  /** The usage windows that its agent last told of. */
  usage_windows: Schema.optional(Schema.Struct({ seenAt: Timestamp, windows: Schema.Array(UsageWindow) })),
  /** The key that it was spawned with. */
  spawn_key: Schema.optional(Schema.String),
  terminal_server: Text,
  /** The pane's first process, or that of a headless turn. */
  process: nullable(ProcessIdentity),
  /** The agent itself, which a wrapper or shell may have started. */
  agent_process: nullable(ProcessIdentity),
  /** A worktree of its own that the agent has moved into. */
  entered_worktree: Schema.optional(Text),
  /** Someone else opened its pane. */
  adopted: Schema.Boolean,
  /** Its spawn failed and was undone, so it is never listed. */
  abandoned: Schema.optional(Schema.Boolean),
})
export type WorkerRecord = typeof WorkerRecord.Type

/** What `SessionRegistry.recoverFromEvents` did. */
export const RecoveryReport = Schema.Struct({
  /** Workers that were not known before, closed ones included. */
  added: Schema.Int,
  /** Workers that were known already, and stay as they are. */
  skipped: Schema.Int,
  /** How many of those added are closed. */
  closed: Schema.Int,
  timestamp: Timestamp,
})
export type RecoveryReport = typeof RecoveryReport.Type

/** The archives that `events prune` removed, or would remove. */
export const PruneReport = Schema.Struct({
  archives: Schema.Array(Schema.Struct({ path: Schema.String, bytes: Schema.Int })),
  keptBytes: Schema.Int,
  applied: Schema.Boolean,
})
export type PruneReport = typeof PruneReport.Type

/** The log could not be read or written. A failed append leaves it as it was. */
export class EventLogError extends Schema.TaggedError<EventLogError>()("EventLogError", {
  reason: Schema.Literal("DiskFull", "Io", "NewerFormat", "Settings"),
  ...failure,
}) {}

/** Events after the cursor have been pruned. */
export class CursorPrunedError extends Schema.TaggedError<CursorPrunedError>()("CursorPrunedError", {
  oldest: Schema.Int,
  ...failure,
}) {}
