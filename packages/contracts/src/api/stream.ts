import { Schema } from "effect"
import { LogEvent } from "../workers/events.ts"
import { Fleet } from "./fleet.ts"

/** The stream has a comment this often, so that a reader can tell a quiet server from one that has stopped. */
export const HEARTBEAT_MS = 5000

/** The `data` of a server-sent event, whose name is its `type`. */
export const StreamEvent = Schema.Union(
  /** First on every connection, then at each change. A slow reader misses all but the newest. */
  Schema.Struct({ type: Schema.Literal("fleet"), fleet: Fleet }),
  /** The `conversationMtimeNs` of the conversations read lately, by session id. Sent like `fleet`. */
  Schema.Struct({
    type: Schema.Literal("transcripts"),
    modified: Schema.Record({ key: Schema.String, value: Schema.BigInt }),
  }),
  /** Each event of the log, with its `seq` as the id to resume from. */
  Schema.Struct({ type: Schema.Literal("log"), event: LogEvent }),
)
export type StreamEvent = typeof StreamEvent.Type
