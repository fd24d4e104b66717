import { Predicate } from "effect"

/** The inputs that say what a tool call is about, most telling first. */
const SUBJECTS = ["command", "cmd", "file_path", "pattern", "url", "query", "description", "message"]

/** What a tool call is about, where its input says so in one text. */
export const subjectOf = (input: unknown): string | undefined =>
  Predicate.isRecord(input) ? SUBJECTS.map((key) => input[key]).find(Predicate.isString) : undefined
