import * as C from "@muster/contracts"
import { ConversationQuery } from "@muster/contracts/api/historyGroups"
import { Schema } from "effect"
import type { UsageOptions } from "../history/SessionIndex.ts"
import type { PullRequestOptions } from "../merging/Merging.ts"
import {
  type AnswerOptions,
  type CloseOptions,
  type DenyOptions,
  type ResumeOptions,
  type SendOptions,
} from "../workers/Workers.ts"

/** What one muster can ask of another. Requests and results are the contracts' own schemas. */

const { Array, Boolean, Int, Never, Null, NullOr, Number, optional, String, Struct, Union } = Schema

type Coded<A> = Schema.Schema<A, unknown>

export interface Call<Input, Output, Error, Item = never> {
  readonly name: string
  /** A `write` goes on when its link breaks, and a repeat gets its outcome. A `read` is simply made again. */
  readonly kind: "read" | "write"
  readonly input: Coded<Input>
  readonly output: Coded<Output>
  readonly error: Coded<Error>
  /** What it gives while it runs. */
  readonly item: Coded<Item>
}

const coded = <A, I>(schema: Schema.Schema<A, I>): Coded<A> => Schema.make(schema.ast)

const giving =
  <Item, I>(item: Schema.Schema<Item, I>) =>
  (kind: "read" | "write") =>
  <Input, I1, Output, I2, Error, I3>(
    name: string,
    input: Schema.Schema<Input, I1>,
    output: Schema.Schema<Output, I2>,
    error: Schema.Schema<Error, I3>,
  ): Call<Input, Output, Error, Item> => ({
    name,
    kind,
    input: coded(input),
    output: coded(output),
    error: coded(error),
    item: coded(item),
  })
const read = giving(Never)("read")
const write = giving(Never)("write")

const System = Union(C.EventLogError, C.FileError, C.ProcessError, C.SettingsError, C.TerminalError, C.MachineError)
const Lookup = Union(System, C.WorkerNotFoundError)
const Control = Union(Lookup, C.InvalidInputError, C.WorkerStateError, C.WorkerWaitingError, C.DeliveryError)
const Spawning = Union(Control, C.LaunchError, C.NameTakenError, C.TooManyWorkersError, C.WorktreeError)
const Merging = Union(Lookup, C.InvalidInputError, C.WorkerStateError, C.WorktreeError)
const Reading = Union(C.SessionNotFoundError, C.FileError, C.InvalidInputError, C.AgentSessionScanError, C.MachineError)
const Logging = Union(System, C.CursorPrunedError)

/** An option that is added to a method doesn't compile until it has its line here. */
type Fields<Options> = Record<keyof Options, Schema.Struct.Field>

const [flag, text] = [optional(Boolean), optional(String)]
const ref = String
/** In milliseconds. */
const timeout = optional(Number)

const sendOptions = {
  key: text,
  now: flag,
  queue: flag,
  budget: optional(Number),
  command: flag,
  args: optional(Array(String)),
  newSession: flag,
  timeout,
} satisfies Fields<Omit<SendOptions, "wait">>
const answerOptions = {
  request: text,
  startedAt: optional(Number),
  as: optional(C.AnswerAs),
} satisfies Fields<AnswerOptions>
const denyOptions = { ...answerOptions, reason: text } satisfies Fields<DenyOptions>
const closeOptions = { force: flag, discard: flag } satisfies Fields<CloseOptions>
const resumeOptions = { hold: flag } satisfies Fields<ResumeOptions>
const pullRequestOptions = { into: text, commit: flag, draft: flag } satisfies Fields<PullRequestOptions>

const Ref = Struct({ ref })
const Refs = Array(String)
const Workers = Array(C.Worker)
const Listing = Struct({ all: flag, project: text })
const Merges = Array(C.MergeResult)

export const Spawn = write("spawn", Struct({ request: C.SpawnRequest, key: text, timeout }), C.SpawnResult, Spawning)
/** Its own key makes it safe to repeat, and it may be cut short at any point. */
export const Send = read("send", Struct({ ref, text: String, ...sendOptions }), C.SendResult, Control)
export const AwaitReply = read("awaitReply", Struct({ ref, messageId: String, timeout }), C.SendResult, Control)
export const Wait = read("wait", Struct({ refs: Refs, any: flag, timeout }), C.WaitResult, Lookup)
export const List = read("list", Listing, Workers, System)
export const Watch = giving(Workers)("read")("watch", Listing, Null, System)
export const Get = read("get", Ref, C.Worker, Lookup)
export const Screen = read("screen", Ref, String, Control)
export const Diff = read("diff", Ref, String, Union(Lookup, C.WorktreeError))
export const Directory = read("directory", Ref, String, Union(Lookup, C.LaunchError))
export const Note = write("note", Struct({ ref, text: String }), C.Worker, Control)
export const Withdraw = write(
  "withdraw",
  Struct({ ref, messageIds: Union(Refs, Schema.Literal("all")) }),
  C.Worker,
  Control,
)
export const Retry = write("retry", Ref, NullOr(C.Worker), Spawning)
export const Interrupt = write("interrupt", Ref, C.Worker, Control)
export const Approve = write("approve", Struct({ ref, ...answerOptions }), C.Worker, Control)
export const Deny = write("deny", Struct({ ref, ...denyOptions }), C.Worker, Control)
export const Answer = write("answer", Struct({ ref, text: String, ...answerOptions }), C.Worker, Control)
export const Close = write("close", Struct({ ref, ...closeOptions }), C.CloseResult, Union(Control, C.WorktreeError))
export const Resume = write("resume", Struct({ ref, ...resumeOptions }), C.Worker, Spawning)

const withProgress = giving(C.MergeProgress)("write")
export const Merge = withProgress("merge", Struct({ refs: Refs, ...C.MergeRequest.fields, key: text }), Merges, Merging)
export const Sync = withProgress("sync", Struct({ refs: Refs, ...C.SyncRequest.fields, key: text }), Merges, Merging)
export const Commit = write("commit", Ref, NullOr(String), Merging)
export const Landed = read("landed", Ref, NullOr(Struct({ into: String, commit: String })), Merging)
export const Files = read("files", Ref, Array(C.FileStat), Merging)
export const PullRequest = write("pullRequest", Struct({ ref, ...pullRequestOptions }), C.PullRequest, Merging)
export const Changes = read("changes", Struct({ ids: Refs }), Array(Schema.Tuple(String, C.WorkerChanges)), Merging)

const Transcript = Struct({
  ref: Union(String, Struct({ path: String })),
  ...ConversationQuery.fields,
  first: optional(Int),
  last: optional(Int),
})
/** A long conversation comes in batches. */
export const Read = giving(Array(C.Message))("read")("read", Transcript, C.Conversation, Reading)
export const Follow = giving(C.Conversation)("read")("follow", Transcript, Null, Reading)

const usageOptions = {
  by: optional(C.UsageGrouping),
  project: text,
  agent: text,
  since: optional(Number),
  until: optional(Number),
  timeZone: optional(Schema.TimeZone),
} satisfies Fields<Omit<UsageOptions, "onProgress" | "workers">>
export const Usage = read(
  "usage",
  Struct({ ref, ...usageOptions }),
  C.UsageReport,
  Union(C.AgentSessionScanError, Lookup),
)

const EventQuery = Struct({
  after: optional(Int),
  since: optional(Number),
  limit: optional(Int),
  include: optional(Schema.Literal("updates", "everything")),
  /** Only this worker's. */
  workerId: text,
})
export type EventQuery = typeof EventQuery.Type
const EventPage = Struct({ events: Array(C.LogEvent), cursor: Int, damagedLines: Int })
export const Events = giving(Array(C.LogEvent))("read")("events", EventQuery, EventPage, Logging)
export const FollowEvents = giving(C.LogEvent)("read")("followEvents", EventQuery, Null, Logging)

/** What `muster rpc --run` does on the link's terminal: attach, or with `argv` run a program in the worker's directory. */
export const Foreground = Schema.compose(
  Schema.StringFromBase64Url,
  Schema.parseJson(Struct({ ref, argv: optional(Array(String)) })),
)
