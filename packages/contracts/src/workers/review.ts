import { Schema } from "effect"
import { advice } from "../advice.ts"
import { MergeRequest, MergeResult } from "./merging.ts"

/** A remark on one line of a worker's diff. */
export const LineComment = Schema.Struct({
  path: Schema.String,
  /** In the file as it is now or, for a line that was removed, as it was. */
  line: Schema.Int,
  isRemoved: Schema.Boolean,
  /** The line's own text, by which the agent finds it even if the file has changed since. */
  quote: Schema.String,
  text: Schema.String,
})
export type LineComment = typeof LineComment.Type

const QUOTE_LENGTH = 200

/** The one message that carries a review to its agent: the summary, then the comments in the order of their files. */
export const reviewMessage = (comments: ReadonlyArray<LineComment>, summary: string = ""): string => {
  const parts = comments
    .filter(({ text }) => text.trim() !== "")
    .sort((a, b) => a.path.localeCompare(b.path) || a.line - b.line)
    .map(({ path, line, isRemoved, quote, text }) => {
      const letters = [...quote.trim()]
      const shown = letters.slice(0, QUOTE_LENGTH).join("") + (letters.length > QUOTE_LENGTH ? "…" : "")
      return `${path}:${line}${isRemoved ? " (a line that you removed)" : ""}\n> ${shown}\n${text.trim()}`
    })
  return ["Please address this review of your changes.", summary.trim(), ...parts].filter(Boolean).join("\n\n")
}

/** A merge or sync that is under way, or how it ended: with a `result`, or with an `error`. */
export const MergeRun = Schema.Struct({
  action: Schema.Literal("merge", "sync"),
  /** With this it can be started again. */
  request: MergeRequest,
  /** What it began last, in words. */
  step: Schema.String,
  /** The last 64 KB of the newest check's output. */
  output: Schema.String,
  result: Schema.NullOr(MergeResult),
  error: Schema.NullOr(Schema.String),
  /** For the `error`. */
  advice,
})
export type MergeRun = typeof MergeRun.Type
