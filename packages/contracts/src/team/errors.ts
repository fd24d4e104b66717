import { Schema } from "effect"
import { failure } from "../advice.ts"

/** A coordinator's call was refused, so nothing was done. */
export class TeamError extends Schema.TaggedError<TeamError>()("TeamError", {
  ...failure,
  /** The coordinator's next step. */
  hint: Schema.String,
  /** More keys for the tool's result. */
  details: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.Unknown })),
}) {}
