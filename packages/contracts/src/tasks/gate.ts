import { Schema } from "effect"

/** Why the gate holds a task's work. */
export const Held = Schema.Struct({
  /** `secret`, `junk`, `protected`, `check`, `tests`, or a host's own. */
  reason: Schema.String,
  paths: Schema.Array(Schema.String),
  /** One plain sentence, for the agent and the person. It never holds the secret itself. */
  detail: Schema.optional(Schema.String),
})
export type Held = typeof Held.Type
