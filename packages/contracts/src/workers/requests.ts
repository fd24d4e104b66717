import { Schema } from "effect"
import { AgentName, SessionId } from "../common.ts"
import { Reply, SwarmMembership, Worker } from "./worker.ts"
import { WorktreeRelease } from "./worktrees.ts"

const optional = Schema.optional

/** The worker to start. What is left out comes from the settings. */
export const SpawnRequest = Schema.Struct({
  prompt: optional(Schema.String),
  name: optional(Schema.String),
  agent: optional(AgentName),
  /** Another machine to run it on. `dir` is then needed, and all paths and defaults are that machine's. */
  machine: optional(Schema.String),
  /** Default: the current directory, or that of the session to resume. */
  dir: optional(Schema.String),
  model: optional(Schema.String),
  /** Default: true only where there is no terminal program. */
  headless: optional(Schema.Boolean),
  /** Wait for a person even when headless. Default: only an ACP agent does, and only if `headless` is left out. */
  ask: optional(Schema.Boolean),
  /** Default: `defaults.use_worktree`, in a git repository. */
  worktree: optional(Schema.Boolean),
  branch: optional(Schema.String),
  base: optional(Schema.String),
  /** The branch that its work is for, and the default base. Default: the one checked out in `dir`. */
  into: optional(Schema.String),
  /** A worker whose commits it starts from, and whose target it shares. */
  from: optional(Schema.String),
  /** An existing branch to go on with. */
  checkout: optional(Schema.String),
  /** Its worktree lies outside the checkout, as a task's does. */
  outside: optional(Schema.Boolean),
  /** A worker whose worktree it goes on in, as that is. That one can then be closed, and the worktree stays. */
  takeOver: optional(Schema.String),
  /** It may read, and write nothing. It doesn't count towards `max_workers`. */
  readOnly: optional(Schema.Boolean),
  /** It is headless and contained, with all that runs its code. Default: `sandbox.enabled` for a task or with `readOnly`. */
  sandbox: optional(Schema.Boolean),
  /** The id, or a unique prefix, of a session to take over. */
  resume: optional(Schema.String),
  /** Accept the agent's "trust this folder" dialog. */
  trust: optional(Schema.Boolean),
  skipPermissions: optional(Schema.Boolean),
  /** Passed to the agent as they are, at every launch. */
  args: optional(Schema.Array(Schema.String)),
  /** Added to the environment at every launch. Kept in the worker's folder, never in the log. */
  env: optional(Schema.Record({ key: Schema.String, value: Schema.String })),
  /** Plugin folders. An agent without plugins starts with a warning. */
  plugins: optional(Schema.Array(Schema.String)),
  /** Dollars at list prices. Once they are spent, the worker gets no further turn. */
  budget: optional(Schema.Number),
  layout: optional(Schema.Literal("auto", "new")),
  note: optional(Schema.String),
  issueId: optional(Schema.String),
  swarm: optional(SwarmMembership),
})
export type SpawnRequest = typeof SpawnRequest.Type

/** `recorded`: the agent has written the message down. `queued`: it is in the outbox, and goes when the agent is idle. */
export const Delivery = Schema.Literal("recorded", "queued")
export type Delivery = typeof Delivery.Type

/** How far a message got, and the worker as it was then. */
export const SendResult = Schema.Struct({
  worker: Worker,
  delivery: Delivery,
  /** Names the message to `Workers.awaitReply`. */
  messageId: Schema.String,
  /** After a wait: absent if the worker needs a person or the time ran out. */
  reply: optional(Reply),
  timedOut: optional(Schema.Boolean),
})
export type SendResult = typeof SendResult.Type

/** The new worker and, if it was given a prompt, how far that got. */
export const SpawnResult = Schema.Struct({
  ...SendResult.fields,
  delivery: optional(Delivery),
  messageId: optional(Schema.String),
  warnings: Schema.Array(Schema.String),
})
export type SpawnResult = typeof SpawnResult.Type

/** How a wait ended. A worker in it may be stopped or waiting: check its `state`. */
export const WaitResult = Schema.Struct({
  /** Every worker waited for; with `any`, only those that finished or need a person. */
  workers: Schema.Array(Worker),
  /** The last reply of each worker that finished or was cut off, by worker id. */
  replies: Schema.Record({ key: Schema.String, value: Reply }),
  timedOut: Schema.Boolean,
})
export type WaitResult = typeof WaitResult.Type

/** A closed worker, and what became of its worktree. */
export const CloseResult = Schema.Struct({
  worker: Worker,
  worktree: Schema.NullOr(WorktreeRelease),
  /** One for each queued message that now won't go, with where its text is kept. */
  warnings: Schema.Array(Schema.String),
})
export type CloseResult = typeof CloseResult.Type

/** A file that an open request would write over or delete. `text` is null if it can't be shown. */
export const ReplacedFile = Schema.Struct({ path: Schema.String, text: Schema.NullOr(Schema.String) })
export type ReplacedFile = typeof ReplacedFile.Type

/** An agent in a terminal pane that muster didn't start. */
export const Adoptable = Schema.Struct({
  terminalId: Schema.String,
  agent: AgentName,
  pid: Schema.Int,
  cwd: Schema.String,
  sessionId: Schema.NullOr(SessionId),
  /** Why it can't become a worker, and what to do instead. */
  obstacle: Schema.NullOr(Schema.String),
  /** Set while its pane shows a dialog: what that asks, in one line and as it is drawn. */
  waitingFor: optional(Schema.Struct({ summary: Schema.String, screen: Schema.String })),
})
export type Adoptable = typeof Adoptable.Type
