import { Schema } from "effect"
import { InvalidInputError, WorkerId } from "./common.ts"
import { ForgeError } from "./forge/errors.ts"
import * as History from "./history/errors.ts"
import { Conversation, ConversationRange, Message } from "./history/messages.ts"
import { UsageReport } from "./history/usage.ts"
import { MachineError } from "./machines/machine.ts"
import { FileError, ProcessError, TerminalError } from "./system/errors.ts"
import { SettingsError } from "./system/settings.ts"
import * as Refusals from "./workers/errors.ts"
import { CursorPrunedError, EventLogError, LogEvent, WorkerEvents } from "./workers/events.ts"
import * as M from "./workers/merging.ts"
import * as O from "./workers/options.ts"
import { CloseResult, SendResult, SpawnRequest, SpawnResult, WaitResult } from "./workers/requests.ts"
import { Worker } from "./workers/worker.ts"
import { WorktreeError } from "./workers/worktrees.ts"

/** A service's method, as data. Calls to another machine are derived from this, and HTTP takes its schemas here. */
export interface Operation {
  /** When a link breaks, a `read` is made again. A `write` goes on, and a repeat gets its outcome. */
  readonly kind: "read" | "write" | "stream"
  readonly args: ReadonlyArray<Schema.Schema.AnyNoContext>
  /** The last argument, which may be left out. A key that this lacks is refused, never ignored. */
  readonly options?: Schema.Schema.AnyNoContext & { readonly fields: object }
  /** For a stream: each item. */
  readonly success: Schema.Schema.AnyNoContext
  /** A function among the options, and what it is given meanwhile. Without it, batches join the result's `list`. */
  readonly callback?: { readonly name: string; readonly item: Schema.Schema.AnyNoContext; readonly list?: string }
}

const { Array, NullOr, optional, String, Struct, Union } = Schema

/** A method whose first argument is this goes to the machine that it names. */
const Ref = String
const Refs = Array(Ref)
const OrAll = Union(Array(String), Schema.Literal("all"))
const key = optional(String)
const onProgress = { name: "onProgress", item: M.MergeProgress }

export const WorkerOperations = {
  spawn: { kind: "write", args: [SpawnRequest], options: O.SpawnOptions, success: SpawnResult },
  send: { kind: "write", args: [Ref, String], options: O.SendOptions, success: SendResult },
  awaitReply: { kind: "read", args: [Ref, String], options: O.WaitOptions.pick("timeout"), success: SendResult },
  withdraw: { kind: "write", args: [Ref, OrAll], success: Worker },
  queuedText: { kind: "read", args: [Ref, String], success: String },
  retry: { kind: "write", args: [Ref], success: NullOr(Worker) },
  wait: { kind: "read", args: [OrAll], options: O.WaitOptions, success: WaitResult },
  list: { kind: "read", args: [], options: O.ListOptions, success: Array(Worker) },
  watch: { kind: "stream", args: [], options: O.ListOptions, success: Array(Worker) },
  get: { kind: "read", args: [Ref], success: Worker },
  screen: { kind: "read", args: [Ref], success: String },
  note: { kind: "write", args: [Ref, String], success: Worker },
  interrupt: { kind: "write", args: [Ref], success: Worker },
  approve: { kind: "write", args: [Ref], options: O.AnswerOptions, success: Worker },
  deny: { kind: "write", args: [Ref], options: O.DenyOptions, success: Worker },
  answer: { kind: "write", args: [Ref, String], options: O.AnswerOptions, success: Worker },
  close: { kind: "write", args: [Ref], options: O.CloseOptions, success: CloseResult },
  resume: { kind: "write", args: [Ref], options: O.ResumeOptions, success: Worker },
  diff: { kind: "read", args: [Ref], options: O.DiffOptions, success: String },
  directory: { kind: "read", args: [Ref], success: String },
  usage: { kind: "read", args: [Ref], options: O.WorkerUsageOptions, success: UsageReport },
  events: {
    kind: "read",
    args: [],
    options: O.EventOptions,
    success: WorkerEvents,
    callback: { name: "onBatch", item: Array(LogEvent), list: "events" },
  },
  followEvents: { kind: "stream", args: [], options: O.EventOptions, success: LogEvent },
} as const satisfies Record<string, Operation>

export const MergingOperations = {
  merge: {
    kind: "write",
    args: [Refs],
    options: Struct({ ...M.MergeRequest.fields, key }),
    success: Array(M.MergeResult),
    callback: onProgress,
  },
  sync: {
    kind: "write",
    args: [Refs],
    options: Struct({ ...M.SyncRequest.fields, key }),
    success: Array(M.MergeResult),
    callback: onProgress,
  },
  commit: { kind: "write", args: [Ref], success: NullOr(String) },
  landed: {
    kind: "read",
    args: [Ref],
    success: NullOr(Struct({ into: String, commit: String, base: NullOr(String) })),
  },
  changes: {
    kind: "read",
    args: [Array(Worker.annotations({ parseOptions: { onExcessProperty: "ignore" } }))],
    success: Schema.ReadonlyMap({ key: WorkerId, value: M.WorkerChanges }),
  },
  diff: { kind: "read", args: [Ref], options: O.DiffOptions, success: String },
  files: { kind: "read", args: [Ref], success: Array(M.FileStat) },
  pullRequest: { kind: "write", args: [Ref], options: M.PullRequestOptions, success: M.PullRequest },
} as const satisfies Record<string, Operation>

const Transcript = Union(String, Struct({ path: String }))

export const ConversationOperations = {
  read: {
    kind: "read",
    args: [Transcript],
    options: ConversationRange,
    success: Conversation,
    callback: { name: "onBatch", item: Array(Message), list: "messages" },
  },
  follow: { kind: "stream", args: [Transcript], options: ConversationRange, success: Conversation },
} as const satisfies Record<string, Operation>

/** What an operation can fail with, by the status that HTTP gives it. */
export const ERRORS = {
  400: [InvalidInputError],
  404: [Refusals.WorkerNotFoundError, History.SessionNotFoundError],
  409: [Refusals.NameTakenError, Refusals.TooManyWorkersError, Refusals.WorkerStateError, Refusals.WorkerWaitingError],
  422: [Refusals.DeliveryError, Refusals.LaunchError, WorktreeError],
  500: [
    CursorPrunedError,
    EventLogError,
    FileError,
    History.AgentSessionScanError,
    History.ProjectCatalogError,
    History.SessionIndexError,
    ProcessError,
    SettingsError,
    TerminalError,
  ],
  502: [ForgeError, MachineError],
} as const
