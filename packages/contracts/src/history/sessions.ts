import { Schema } from "effect"
import { AgentName, SessionId, Timestamp } from "../common.ts"

/** One conversation of an agent, whoever started it. */
export const Session = Schema.Struct({
  id: SessionId,
  agent: AgentName,
  cwd: Schema.NullOr(Schema.String),
  title: Schema.NullOr(Schema.String),
  lastActiveAt: Timestamp,
  transcriptPath: Schema.String,
  /** Null unless the session is running now. */
  state: Schema.NullOr(Schema.Literal("busy", "waiting", "idle", "unknown")),
})
export type Session = typeof Session.Type
