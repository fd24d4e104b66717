/** How an agent says that it is done. The backlog's briefing and the MCP tools' share this. */

export const UNATTENDED = "You are doing this task unattended. Nobody will answer a question, so decide for yourself."

/** No line of it is a verdict, so an agent that echoes it has said nothing. */
export const HOW_TO_END =
  "End with a summary. After it, write a last line that is only the word COMPLETED if all of the task is done, " +
  "or else BLOCKED: and the reason."

export const HOW_TO_REVIEW =
  "End with a last line that is only the word APPROVED if it may merge. If it may merge and the task needs its changes " +
  "to the existing tests, that line is APPROVED WITH TEST CHANGES instead. Otherwise it is CHANGES: and what must change."

const LONGEST_SUMMARY = 4000

/** Without the marks that models put around a word. A quotation is someone else's word, and keeps its mark. */
const bare = (line: string): string =>
  line
    .replace(/[*_`]|\p{Extended_Pictographic}|\uFE0F/gu, "")
    .replace(/^[\s#]*((status|verdict)\s*:\s*)?/i, "")
    .trim()

/** The last line with a word in it, and what comes before. */
const ending = (text: string): Readonly<Record<"line" | "last" | "before", string>> => {
  const lines = text.split(/\r?\n/)
  const at = lines.findLastIndex((line) => /[\p{L}\p{N}]/u.test(line))
  const before = lines.slice(0, Math.max(at, 0)).join("\n")
  const line = lines[at] ?? ""
  return { line, last: bare(line), before: before.replace(/\n(```\w*|-{3,})\s*$/, "").trim() }
}

const isOnly = (words: string, line: string): boolean => line.replace(/[.!\s]+$/, "").toUpperCase() === words

export type Verdict =
  | { readonly said: "completed"; readonly summary: string }
  | { readonly said: "blocked"; readonly summary: string; readonly reason: string }
  | { readonly said: "nothing"; readonly summary: string }

export const readVerdict = (text: string): Verdict => {
  const { line, last, before } = ending(text)
  const summary = before.slice(0, LONGEST_SUMMARY)
  if (isOnly("COMPLETED", last)) return { said: "completed", summary }
  if (/^(?:BLOCKED\b|[Bb]locked:)/.test(last)) {
    const reason = line.replace(/^.*?blocked[\s:.\-–—*_]*|\*\*\s*$/gi, "").trim()
    return { said: "blocked", summary, reason: reason.slice(0, LONGEST_SUMMARY) }
  }
  return { said: "nothing", summary: text.trim().slice(-LONGEST_SUMMARY) }
}

export type ReviewVerdict = "approved" | "approved with test changes" | "changes" | "nothing"

/** What must change may run over several lines. An approval counts only as the last. */
export const readReview = (text: string): ReviewVerdict => {
  const { last } = ending(text)
  if (isOnly("APPROVED", last)) return "approved"
  if (isOnly("APPROVED WITH TEST CHANGES", last)) return "approved with test changes"
  return text.split("\n").some((line) => bare(line).startsWith("CHANGES:")) ? "changes" : "nothing"
}
