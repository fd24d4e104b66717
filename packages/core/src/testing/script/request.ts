import type { AgentName } from "@muster/contracts"
import { HOW_TO_REVIEW, UNATTENDED } from "../../tasks/verdict.ts"

/** What an agent asked of the model, in the same terms for every agent. */
export interface ModelRequest {
  readonly agent: AgentName
  /** `title` and `compaction` are the agent's own housekeeping, and are never scripted. */
  readonly kind: "turn" | "subagent" | "title" | "compaction"
  readonly sessionId: string
  readonly model: string
  /** The latest prompt, without the agent's paste wrapper or outer whitespace. */
  readonly prompt: string
  /** Every prompt and reply of the conversation, oldest first, the latest prompt included. */
  readonly history: ReadonlyArray<string>
  /** The system prompt, and whatever else the agent added to the conversation. */
  readonly system: string
  /** The results of the tool calls made since the latest prompt. Empty in a turn's first request. */
  readonly toolResults: ReadonlyArray<string>
  /** The names of the tools on offer. */
  readonly tools: ReadonlyArray<string>
  /** The request as it was sent. */
  readonly body: string
}

export interface Entry {
  readonly kind: "prompt" | "reply" | "result" | "context"
  readonly text: string
}

/** Stands for the prompt of a turn that the agent started by itself, so that the last prompt's script isn't replayed. */
export const BACKGROUND_NOTICE = "(a background task ended)"

export function summarize(
  entries: ReadonlyArray<Entry>,
): Pick<ModelRequest, "prompt" | "history" | "system" | "toolResults"> {
  const texts = (from: ReadonlyArray<Entry>, ...kinds: Array<Entry["kind"]>): Array<string> =>
    from.filter((entry) => kinds.includes(entry.kind)).map((entry) => entry.text)
  const latest = entries.findLastIndex((entry) => entry.kind === "prompt")
  const unprompted = entries.findLast((entry) => entry.kind !== "context")?.kind === "reply"
  return {
    prompt: unprompted ? BACKGROUND_NOTICE : (entries[latest]?.text ?? ""),
    history: texts(entries, "prompt", "reply"),
    system: texts(entries, "context").join("\n"),
    toolResults: unprompted ? [] : texts(entries.slice(latest + 1), "result"),
  }
}

/** Text that the prompt contains, a pattern that it matches, or a test of the whole request. */
export type RequestMatcher = string | RegExp | ((request: ModelRequest) => boolean)

/** Matches the request to a task's reviewer. */
export const isReview = ({ kind, prompt }: ModelRequest): boolean => kind === "turn" && prompt.includes(HOW_TO_REVIEW)

/** The prompt of the task that the agent has been briefed for, if any. */
export const taskOf = ({ kind, history }: ModelRequest): string | undefined => {
  const briefed = kind === "turn" ? history.find((text) => text.includes(UNATTENDED)) : undefined
  return briefed?.slice(0, briefed.lastIndexOf("\n\n---", briefed.indexOf(UNATTENDED)))
}

/** A title request quotes the prompt, and so does a review, so only a function can match those. */
export function matches(matcher: RequestMatcher, request: ModelRequest): boolean {
  if (typeof matcher === "function") return matcher(request)
  if (request.kind === "title" || request.kind === "compaction" || isReview(request)) return false
  return typeof matcher === "string" ? request.prompt.includes(matcher) : request.prompt.search(matcher) >= 0
}
