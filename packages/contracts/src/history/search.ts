import { Schema } from "effect"
import { AgentName, SessionId, Timestamp } from "../common.ts"

/** Where words stand: in a prompt, in a reply, or in a tool call's input. */
export const SearchRole = Schema.Literal("user", "assistant", "tool")
export type SearchRole = typeof SearchRole.Type

/** A message that holds every word searched for. */
export const SearchHit = Schema.Struct({
  /** The session, or the subagent, that holds the message: `Conversations` opens either. */
  sessionId: SessionId,
  /** For a subagent, the session that started it. */
  parentSessionId: Schema.NullOr(SessionId),
  messageId: Schema.String,
  agent: AgentName,
  cwd: Schema.NullOr(Schema.String),
  timestamp: Schema.NullOr(Timestamp),
  role: SearchRole,
  /** A line for a shell that goes on with the session, from a folder that still exists. */
  resumeCommand: Schema.optional(Schema.String),
  /** Plain text on one line. */
  snippet: Schema.String,
  /** The matches in `snippet`, in order, as arguments for `slice`. */
  highlights: Schema.Array(Schema.Struct({ start: Schema.Number, end: Schema.Number })),
})
export type SearchHit = typeof SearchHit.Type

/** The hits of a search, best first. */
export const SearchResult = Schema.Struct({ hits: Schema.Array(SearchHit) })
export type SearchResult = typeof SearchResult.Type
