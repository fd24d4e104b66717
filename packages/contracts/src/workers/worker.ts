import { Schema } from "effect"
import { advice } from "../advice.ts"
import { AgentName, SessionId, Timestamp, WorkerId } from "../common.ts"
import { Worktree } from "./worktrees.ts"

/** `waiting` needs a person. `stopped` lost its process though nobody closed it. `unknown` lives, but gives no signal. */
export const WorkerState = Schema.Literal("starting", "busy", "waiting", "idle", "stopped", "closed", "unknown")
export type WorkerState = typeof WorkerState.Type

/** `headless` runs one process per turn. `foreground` runs in the user's own terminal, and is never typed into. */
export const WorkerMode = Schema.Literal("terminal", "headless", "foreground")
export type WorkerMode = typeof WorkerMode.Type

/** A tool, and the input that an agent wanted to give it. */
export const ToolRequest = Schema.Struct({ tool: Schema.String, input: Schema.Unknown })
export type ToolRequest = typeof ToolRequest.Type

/** The dialog that a `waiting` worker shows. */
export const WaitingFor = Schema.Struct({
  /** `setup` is any menu of the agent's own: log-in, a warning, or what a slash command opened. */
  kind: Schema.Literal("permission", "question", "trust", "setup"),
  /** Differs for each dialog. Pass it as `request` to answer this one and no later one. */
  requestId: Schema.String,
  /** What is asked, in one line that ends in `…` if it is cut. `input` or `question` has all of it. */
  summary: Schema.String,
  tool: Schema.optional(Schema.String),
  input: Schema.optional(Schema.Unknown),
  question: Schema.optional(Schema.String),
  options: Schema.optional(Schema.Array(Schema.String)),
  /** What the agent says of each option. */
  descriptions: Schema.optional(Schema.Array(Schema.String)),
  /** Several options can be chosen. */
  multiple: Schema.optional(Schema.Boolean),
  /** Words of one's own can be given instead of an option. */
  takesWords: Schema.optional(Schema.Boolean),
  /** The pane's text, where muster can't tell what is asked or can't answer it. `summary` then says why. */
  screen: Schema.optional(Schema.String),
  /** The commands that can answer it. With none, a person has to attach. */
  answers: Schema.Array(Schema.Literal("approve", "deny", "answer")),
})
export type WaitingFor = typeof WaitingFor.Type

/** How an answer's text is meant: as options' labels, as their numbers from 1, or as words of one's own. */
export const AnswerAs = Schema.Literal("label", "number", "words")
export type AnswerAs = typeof AnswerAs.Type

/** The signal that decided a worker's state. */
export const Evidence = Schema.Struct({
  source: Schema.Literal("log", "process", "status-file", "transcript", "pane-title", "screen", "output"),
  detail: Schema.String,
})
export type Evidence = typeof Evidence.Type

/** A usage limit that was hit. `resetsAt` is null if the agent didn't say when it ends. */
export const Limit = Schema.Struct({ resetsAt: Schema.NullOr(Timestamp) })
export type Limit = typeof Limit.Type

/** A span of time for which a provider allows so much use. */
export const UsageWindow = Schema.Struct({
  /** Its length as people say it, such as `5h` or `7d`. */
  name: Schema.String,
  usedPercent: Schema.Number,
  ...Limit.fields,
})
export type UsageWindow = typeof UsageWindow.Type

/** What each agent last said of its windows. */
export const UsageLimits = Schema.Struct({
  limits: Schema.Array(Schema.Struct({ agent: AgentName, seenAt: Timestamp, windows: Schema.Array(UsageWindow) })),
})
export type UsageLimits = typeof UsageLimits.Type

/**
 * Why a turn failed. `passing` is an overload, a server's error or a dropped link, and `limit` a usage limit. `account`
 * is a login that is refused or has no credit, `context` a conversation that is too long, and `refusal` the model's own.
 */
export const FailureCause = Schema.Literal("passing", "limit", "account", "context", "refusal", "other")
export type FailureCause = typeof FailureCause.Type

/** How a turn ended. `text` is the agent's last words, or the error if it failed. */
export const Reply = Schema.Struct({
  text: Schema.String,
  outcome: Schema.Literal("completed", "failed", "interrupted"),
  /** Given if the turn failed. */
  cause: Schema.optional(FailureCause),
  /** The turn failed because its agent ended in the middle of it. The conversation can go on. */
  cutOff: Schema.optional(Schema.Boolean),
  /** The turn failed at a usage limit. */
  limit: Schema.optional(Limit),
  /** The usage windows, where the agent told of them in this turn. */
  windows: Schema.optional(Schema.Array(UsageWindow)),
  /** Tool calls that a headless turn was refused. */
  denials: Schema.Array(ToolRequest),
  /** The session's running total, where the agent reports one. */
  sessionCostUsd: Schema.optional(Schema.Number),
  /** The session's running total of tokens, where the agent reports that instead. */
  sessionTokens: Schema.optional(Schema.Number),
})
export type Reply = typeof Reply.Type

/** A message in a worker's outbox. Its id is the `messageId` that `send` gave. */
export const QueuedMessage = Schema.Struct({
  id: Schema.String,
  preview: Schema.String,
  queuedAt: Timestamp,
  /** `resume --hold` keeps it back, until a plain `resume`. */
  held: Schema.optional(Schema.Boolean),
  /** The agent has it for the running turn, and has yet to take it in. It can't be withdrawn. */
  steered: Schema.optional(Schema.Boolean),
})
export type QueuedMessage = typeof QueuedMessage.Type

/** A worker's place in a swarm's call tree. */
export const SwarmMembership = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  instance: Schema.String,
  instanceId: Schema.String,
  /** The calling instance's id; null for main. */
  caller: Schema.NullOr(Schema.String),
})
export type SwarmMembership = typeof SwarmMembership.Type

/** A named agent that muster runs. */
export const Worker = Schema.Struct({
  id: WorkerId,
  name: Schema.String,
  /** Null for this one. Another machine's worker has an id that ends in `@machine`, and its paths are that machine's. */
  machine: Schema.NullOr(Schema.String),
  agent: AgentName,
  mode: WorkerMode,
  /** It is headless, and waits for a person where its agent asks. */
  asks: Schema.optional(Schema.Boolean),
  /** It is contained, and so is all that runs its code. */
  sandbox: Schema.optional(Schema.Boolean),
  state: WorkerState,
  waitingFor: Schema.NullOr(WaitingFor),
  evidence: Evidence,
  cwd: Schema.String,
  /** The main repository that `cwd` belongs to, or `cwd` itself. */
  project: Schema.String,
  sessionId: Schema.NullOr(SessionId),
  /** Null until the agent has written the current session's transcript. */
  transcriptPath: Schema.NullOr(Schema.String),
  terminalId: Schema.NullOr(Schema.String),
  worktree: Schema.NullOr(Worktree),
  /** The branch that its work is for. */
  target: Schema.optional(Schema.String),
  /** What it is for: the start of its first message. */
  purpose: Schema.optional(Schema.String),
  /** Its `MUSTER_PORT`: the first of ten ports that no other open worker has. */
  port: Schema.optional(Schema.Int),
  /** Once it has cost this much, it gets no further turn. */
  budgetUsd: Schema.optional(Schema.Number),
  swarm: Schema.NullOr(SwarmMembership),
  /** The id of the task that it works on or reviews. */
  taskId: Schema.optional(Schema.String),
  /** A worktree of its own that the agent has moved into. It works there, and not in `cwd`. */
  enteredWorktree: Schema.optional(Schema.String),
  issueId: Schema.NullOr(Schema.String),
  note: Schema.NullOr(Schema.String),
  /** Why the last turn failed, or why the agent stopped. */
  lastError: Schema.NullOr(Schema.String),
  /** What a person can do about its dialog, its stop or its `lastError`. */
  advice,
  /** Why its last turn failed, if it did. This lasts until another turn starts. */
  cause: Schema.optional(FailureCause),
  /** Its agent ended in the middle of its last turn. This lasts until another turn starts. */
  cutOff: Schema.optional(Schema.Boolean),
  /** Its last turn hit a usage limit. */
  limit: Schema.optional(Limit),
  /** Messages not yet delivered, oldest first. */
  queued: Schema.Array(QueuedMessage),
  /** Busy, but with no output and no use of the processor for `events.stale_threshold_minutes`. */
  stuck: Schema.Boolean,
  createdAt: Timestamp,
  stateSince: Timestamp,
  /** For a stopped worker: when it was last seen. */
  lastActivityAt: Timestamp,
})
export type Worker = typeof Worker.Type
