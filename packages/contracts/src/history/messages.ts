import { Predicate, Schema } from "effect"
import { SessionId, Timestamp } from "../common.ts"

/** A call of a tool. It has no `result` until one is recorded. */
export const ToolCall = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  input: Schema.Unknown,
  result: Schema.optional(Schema.String),
  isError: Schema.optional(Schema.Boolean),
  /** It didn't run, for lack of permission. It is an error too. */
  denied: Schema.optional(Schema.Boolean),
  /** Set when the call started a subagent: read it like a session. */
  subagent: Schema.optional(Schema.String),
})
export type ToolCall = typeof ToolCall.Type

/** One prompt, response or notice, in the same shape for every agent. */
export const Message = Schema.Struct({
  /** Unique within its transcript, and stable as the file grows. */
  id: Schema.String,
  /** `user` is a prompt that someone sent; `notice` a slash command, shell escape, interrupt, compaction or error. */
  role: Schema.Literal("user", "assistant", "notice"),
  content: Schema.String,
  timestamp: Schema.NullOr(Timestamp),
  thinking: Schema.optional(Schema.String),
  toolCalls: Schema.optional(Schema.Array(ToolCall)),
  /** The content was written after the tool calls, not before them. */
  callsFirst: Schema.optional(Schema.Boolean),
  /** The agent took it back, or was rewound past it: the model no longer sees it. */
  withdrawn: Schema.optional(Schema.Boolean),
})
export type Message = typeof Message.Type

/** Some or all of a session's messages, oldest first. */
export const Conversation = Schema.Struct({
  sessionId: SessionId,
  /** A message that changed since the cursor comes again under the same id. */
  messages: Schema.Array(Message),
  /** How many messages come before the first of these: 0 at the start of the conversation. */
  earlier: Schema.Number,
  /** Opaque, and good in any process. */
  cursor: Schema.String,
  /** The transcript's modification time. A decimal string in JSON, since it exceeds 2^53. */
  conversationMtimeNs: Schema.BigInt,
  /** Broken and over-long lines in the whole transcript. */
  skippedLines: Schema.Number,
  /** The transcript was replaced or cut short: drop the messages read before these. */
  reset: Schema.optional(Schema.Boolean),
})
export type Conversation = typeof Conversation.Type

/** A changed message takes the place of its old self, and a new one goes last. All others stay the same objects. */
export const mergeMessages = (
  known: ReadonlyArray<Message>,
  changed: ReadonlyArray<Message>,
): ReadonlyArray<Message> => [...new Map([...known, ...changed].map((message) => [message.id, message])).values()]

/** The inputs that say what a tool call is about, most telling first. */
const SUBJECTS = ["command", "cmd", "file_path", "pattern", "url", "query", "description", "message"]

/** What a tool call is about, where its input says so in one text. */
export const subjectOf = (input: unknown): string | undefined =>
  Predicate.isRecord(input) ? SUBJECTS.map((key) => input[key]).find(Predicate.isString) : undefined

/** Which of a conversation's messages to give, as `Conversations.read` takes it. */
export const ConversationRange = Schema.Struct({
  cursor: Schema.optional(Schema.String),
  from: Schema.optional(Schema.String),
  before: Schema.optional(Schema.String),
  first: Schema.optional(Schema.Int),
  last: Schema.optional(Schema.Int),
})
