import { Schema } from "effect"
import { failure } from "../advice.ts"
import { Timestamp } from "../common.ts"

/** A forge could not be reached, or refused a request. A write that fails as `passing` may have been made all the same. */
export class ForgeError extends Schema.TaggedError<ForgeError>()("ForgeError", {
  /** `passing`: an outage or a rate limit. `token`: the login is missing, refused or lacks a scope. */
  kind: Schema.Literal("passing", "token", "lasting"),
  ...failure,
  /** When a rate limit ends. Asking sooner can prolong it. */
  retryAt: Schema.optional(Timestamp),
}) {}
