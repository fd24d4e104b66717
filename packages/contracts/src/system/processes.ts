import { Schema } from "effect"

/** Names one process for good: a reused pid has another start time or boot. */
export const ProcessIdentity = Schema.Struct({ pid: Schema.Int, started: Schema.String, boot: Schema.String })
export type ProcessIdentity = typeof ProcessIdentity.Type
