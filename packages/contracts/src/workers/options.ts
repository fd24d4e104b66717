import { Duration, Option, Schema } from "effect"
import { AgentName, IdempotencyKey } from "../common.ts"
import { UsageGrouping } from "../history/usage.ts"
import { AnswerAs } from "./worker.ts"

/** The options of `Workers`' methods. A line here is all that the types, HTTP and other machines need. */

const { optional, Struct } = Schema
const [flag, text, number] = [optional(Schema.Boolean), optional(Schema.String), optional(Schema.Number)]

/** Any duration. In JSON it is milliseconds, or null for no end. */
const timeout = optional(
  Schema.transform(
    Schema.NullOr(Schema.Number),
    Schema.declare((value): value is Duration.DurationInput => Option.isSome(Duration.decodeUnknown(value))),
    {
      decode: (ms) => ms ?? Infinity,
      encode: (duration) => (Duration.toMillis(duration) < Infinity ? Duration.toMillis(duration) : null),
    },
  ),
)

/** How long `spawn` stays, and what makes it safe to repeat. */
export const SpawnOptions = Struct({
  /** Also wait for the end of the turn that holds the message, or until the worker needs a person. */
  wait: flag,
  /** Default: none. A message that is still queued when it runs out stays queued. */
  timeout,
  /** A second call with this key, at once or after a crash, does nothing again and gives the first one's result. */
  key: optional(IdempotencyKey),
})
export type SpawnOptions = typeof SpawnOptions.Type

/** How a message goes. Its `key` need only be unique for its worker. */
export const SendOptions = Struct({
  ...SpawnOptions.fields,
  /** Steer the running turn instead of queueing behind it. */
  now: flag,
  /** Leave it for a worker that is waiting or, without `wait`, stopped. It goes once that is idle again. */
  queue: flag,
  /** The worker's budget from now on, in dollars, counted from its start. */
  budget: number,
  /** Send a slash command on purpose. `recorded` then means only that it was typed. */
  command: flag,
  /** For a headless worker: agent arguments for this turn, in place of those it was spawned with. */
  args: optional(Schema.Array(Schema.String)),
  /** For a headless worker: start a new session with this message. */
  newSession: flag,
})
export type SendOptions = typeof SendOptions.Type

/** When a wait ends. */
export const WaitOptions = Struct({
  /** Return at the first to finish. Either way, a worker that needs a person ends the wait. */
  any: flag,
  timeout,
})
export type WaitOptions = typeof WaitOptions.Type

/** Which workers to list. */
export const ListOptions = Struct({
  /** Recently closed workers too. */
  all: flag,
  /** A directory: only the workers of its project. */
  project: text,
  /** Only this machine's; null is the one that this runs on. Default: those of all machines. */
  machine: optional(Schema.NullOr(Schema.String)),
})
export type ListOptions = typeof ListOptions.Type

/** Which dialog is meant, and how. */
export const AnswerOptions = Struct({
  /** Act only if this is still the open dialog's `requestId`. */
  request: text,
  /** Without `request`: act only on the dialog that was open at this time, in epoch milliseconds. Default: now. */
  startedAt: number,
  /** How `answer`'s text is meant. Without it, a text that could mean two things is refused. */
  as: optional(AnswerAs),
  /** Words of one's own, beside the options that `answer`'s text names. The question must take several. */
  and: text,
})
export type AnswerOptions = typeof AnswerOptions.Type

/** Which dialog to refuse, and why. */
export const DenyOptions = Struct({
  ...AnswerOptions.fields,
  /** Tells the model why. Where a refusal has no place for that, the turn ends and this is the next message. */
  reason: text,
})
export type DenyOptions = typeof DenyOptions.Type

/** What a close may cut short or lose. */
export const CloseOptions = Struct({
  /** Even in the middle of a turn, or with messages queued. */
  force: flag,
  /** Remove its worktree even if that loses work. */
  discard: flag,
})
export type CloseOptions = typeof CloseOptions.Type

/** How a worker starts again. */
export const ResumeOptions = Struct({
  /** Keep its queued messages back. A later `resume` without this lets them go. */
  hold: flag,
})
export type ResumeOptions = typeof ResumeOptions.Type

/** What a diff is for. */
export const DiffOptions = Struct({
  /** To be read, not applied: a binary file is only named, and text that isn't UTF-8 is shown as far as it can be. */
  readable: flag,
})
export type DiffOptions = typeof DiffOptions.Type

/** Which of a worker's tokens to count. Times are epoch milliseconds, and `until` is exclusive. */
export const WorkerUsageOptions = Struct({
  /** Default: `model`. */
  by: optional(UsageGrouping),
  project: text,
  agent: optional(AgentName),
  since: number,
  until: number,
  /** Whose days they are. Default: those of the worker's machine. */
  timeZone: optional(Schema.TimeZone),
})
export type WorkerUsageOptions = typeof WorkerUsageOptions.Type

/** Which events to give. */
export const EventOptions = Struct({
  /** Only those after this `seq`. */
  after: optional(Schema.Int),
  /** What `after` is on each other machine. Without these, an `after` above 0 leaves the other machines out. */
  cursors: optional(Schema.Record({ key: Schema.String, value: Schema.Int })),
  /** Only those appended at or after this time, in epoch milliseconds. */
  since: number,
  /** Only the newest so many. */
  limit: optional(Schema.Int),
  /** Most of the log is updates to records and snapshots, which would bury what people look for. Default: neither. */
  include: optional(Schema.Literal("updates", "everything")),
  /** Only this worker's. */
  workerId: text,
})
export type EventOptions = typeof EventOptions.Type
