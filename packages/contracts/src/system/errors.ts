import { Schema } from "effect"

/** A file or folder could not be read, written or locked. */
export class FileError extends Schema.TaggedError<FileError>()("FileError", {
  path: Schema.String,
  message: Schema.String,
}) {}

/** A program could not be started, or processes could not be listed or ended. */
export class ProcessError extends Schema.TaggedError<ProcessError>()("ProcessError", {
  message: Schema.String,
}) {}

/** The terminal program is missing or refused a command. */
export class TerminalError extends Schema.TaggedError<TerminalError>()("TerminalError", {
  message: Schema.String,
}) {}
