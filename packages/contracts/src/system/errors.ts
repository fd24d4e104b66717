import { Schema } from "effect"
import { failure } from "../advice.ts"

/** A file or folder could not be read, written or locked. */
export class FileError extends Schema.TaggedError<FileError>()("FileError", {
  path: Schema.String,
  ...failure,
}) {}

/** A program could not be started, or processes could not be listed or ended. */
export class ProcessError extends Schema.TaggedError<ProcessError>()("ProcessError", failure) {}

/** The terminal program is missing or refused a command. */
export class TerminalError extends Schema.TaggedError<TerminalError>()("TerminalError", failure) {}
