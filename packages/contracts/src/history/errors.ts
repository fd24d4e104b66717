import { Schema } from "effect"
import { failure } from "../advice.ts"

/** What a scan depends on could not be read. Trouble with a transcript is counted instead. */
export class AgentSessionScanError extends Schema.TaggedError<AgentSessionScanError>()("AgentSessionScanError", {
  operation: Schema.Literal("read-settings", "read-projects"),
  ...failure,
}) {}

/** The list of known projects could not be read or written. */
export class ProjectCatalogError extends Schema.TaggedError<ProjectCatalogError>()("ProjectCatalogError", failure) {}

/** No session, or more than one, answers to that id. */
export class SessionNotFoundError extends Schema.TaggedError<SessionNotFoundError>()("SessionNotFoundError", {
  ref: Schema.String,
  ...failure,
}) {}

/** The search and usage cache could not be opened or written, even afresh. */
export class SessionIndexError extends Schema.TaggedError<SessionIndexError>()("SessionIndexError", failure) {}
