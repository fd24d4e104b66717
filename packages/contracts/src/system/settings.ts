import { Schema } from "effect"

/** The configuration can't be read, or holds a wrong value or an unknown key. */
export class SettingsError extends Schema.TaggedError<SettingsError>()("SettingsError", {
  message: Schema.String,
}) {}
