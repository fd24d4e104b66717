import { Schema } from "effect"
import { failure } from "./advice.ts"

/** Any agent's name: one that ships with muster, or that a host or the settings add. */
export const AgentName = Schema.String.pipe(Schema.minLength(1))
export type AgentName = typeof AgentName.Type

/** The agent of a worker for which none is named. */
export const DEFAULT_AGENT: AgentName = "claude"

/** Makes a `spawn` or `send` safe to repeat: a second call with it does nothing again, and gives the first one's result. */
export const IdempotencyKey = Schema.String.pipe(Schema.minLength(1), Schema.maxLength(255))

/** Eight hex digits. Methods that take a worker also accept its name, an id prefix or its terminal id. */
export const WorkerId = Schema.String.pipe(Schema.brand("WorkerId"))
export type WorkerId = typeof WorkerId.Type

/** The agent's own id for a conversation. */
export const SessionId = Schema.String.pipe(Schema.brand("SessionId"))
export type SessionId = typeof SessionId.Type

/** A time in UTC, ISO 8601. */
export const Timestamp = Schema.String.annotations({ description: "UTC, ISO 8601" })
export type Timestamp = typeof Timestamp.Type

/** An argument that can't be used as given. The command line exits 2. */
export class InvalidInputError extends Schema.TaggedError<InvalidInputError>()("InvalidInputError", failure) {}
