import type { FailureCause, Reply, ToolRequest } from "@muster/contracts"
import { Predicate, Record } from "effect"
import { array, isObject, object, string } from "../json.ts"
import type { WireHost } from "../protocol.ts"
import { rpcErrorText } from "../Rpc.ts"
import { type Acp, causeOfError, isKind, LOGIN_REQUIRED, type Sent } from "./messages.ts"

type Call = Sent<Acp.ToolCallUpdate>

/** The agent's raw input or, where it sends none, all that it says of the call. */
export const requestOf = ({ kind, title, rawInput, content, locations }: Call): ToolRequest => {
  const isEmpty = isObject(rawInput) ? Object.keys(rawInput).length === 0 : Predicate.isNullable(rawInput)
  const lists = Record.filter({ content, locations }, (list) => array(list).length > 0)
  return { tool: string(kind) ?? "other", input: isEmpty ? { title, ...lists } : rawInput }
}

const resultOf = ({ content, rawOutput }: Call): string =>
  array(content)
    .flatMap((part) => string(object(object(part).content).text) ?? [])
    .join("\n") ||
  (string(rawOutput) ?? JSON.stringify(rawOutput) ?? "")

const STOPS: ReadonlyMap<unknown, FailureCause> = new Map<Acp.StopReason, FailureCause>([
  ["max_tokens", "context"],
  ["refusal", "refusal"],
])

/** Folds one turn's `session/update`s into its reply, and into records for muster's transcript. */
export class Turn {
  readonly denials: Array<ToolRequest> = []
  /** muster has asked for its end, or a person has refused a request. */
  cancelled: "interrupt" | "refusal" | undefined
  private readonly calls = new Map<unknown, Call>()
  private pending = { text: "", thinking: "" }
  private lastWords = ""
  private messageId: unknown

  /** How far the model's latest response has come. */
  private response: "awaited" | "begun" | "counted" = "awaited"
  private hasRetried = false
  private hasCounted = false

  /** `hidesBreaks`: as Gemini CLI 0.72 does, it says `end_turn` when the model's answer broke off or never came. */
  constructor(
    private readonly note: WireHost["note"],
    private readonly hidesBreaks: boolean,
  ) {}

  update(update: Sent<Acp.SessionUpdate>): void {
    const text = string(object(update.content).text) ?? ""
    if (isKind(update, "agent_thought_chunk") && object(update._meta).retry === true) {
      // What the broken response said is said again.
      this.pending.text = ""
      this.hasRetried = true
      this.response = "awaited"
    } else if (isKind(update, "usage_update")) {
      this.hasCounted = true
      if (this.response === "begun") this.response = "counted"
    } else if (isKind(update, "agent_message_chunk")) {
      if (text.trim() !== "") this.response = "begun"
      const messageId = update.messageId ?? this.messageId
      if (messageId !== this.messageId && this.pending.text) this.flush()
      this.messageId = messageId
      this.pending.text += text
    } else if (isKind(update, "agent_thought_chunk")) this.pending.thinking += text
    else if (isKind(update, "tool_call", "tool_call_update")) this.call(update)
  }

  /** All that is known of a call. Each mention carries only the fields that have changed. */
  call(news: Call): Call {
    const known = this.calls.get(news.toolCallId)
    const call: Call = { ...known, ...Record.filter<string, unknown>(news, Predicate.isNotNullable) }
    const [id, request] = [call.toolCallId, requestOf(call)]
    const isOver = news.status === "completed" || news.status === "failed"
    if (known === undefined) this.flush()
    this.response = "awaited"
    this.hasRetried = false
    // A call's last mention retitles it with its result.
    if (known === undefined || (!isOver && JSON.stringify(requestOf(known)) !== JSON.stringify(request)))
      this.note({ type: known ? "input" : "call", id, ...request })
    if (isOver) this.note({ type: "result", id, text: resultOf(call), failed: news.status === "failed" })
    this.calls.set(id, call)
    return call
  }

  /** The agent will report the call as failed, or never mention it again. */
  deny(id: unknown, request: ToolRequest): void {
    this.denials.push(request)
    this.note({ type: "denied", id })
  }

  flush(): void {
    const { text, thinking } = this.pending
    if (text || thinking) this.note({ type: "reply", text, thinking })
    this.lastWords = text.trim() || this.lastWords
    this.pending = { text: "", thinking: "" }
  }

  /** A response that is whole has its tokens counted after it, unless the provider never counts. */
  private get hiddenBreak(): Pick<Reply, "text" | "cause"> | undefined {
    const { hidesBreaks, response, hasRetried, hasCounted, calls } = this
    if (hidesBreaks && response === "begun" && (hasRetried || hasCounted))
      return { text: "The model's answer broke off.", cause: "passing" }
    const isEmpty = hidesBreaks && response === "awaited" && (hasRetried || calls.size === 0)
    return isEmpty ? { text: "The model gave no answer, or its answer was blocked.", cause: "other" } : undefined
  }

  /** Qwen Code 0.15 answers a cancellation with an error, and OpenCode 1.19 a refusal with `end_turn`. */
  finish(stopReason: unknown, error?: Sent<Acp.Error>): Reply {
    this.flush()
    const { denials, cancelled, hiddenBreak, lastWords: text } = this
    const isDone = stopReason === "end_turn" && cancelled !== "refusal"
    if (isDone && !hiddenBreak) return { text, outcome: "completed", denials }
    if (stopReason === "cancelled" || cancelled) return { text, outcome: "interrupted", denials }
    const failed = { outcome: "failed", denials } as const
    if (isDone && hiddenBreak) return { ...failed, ...hiddenBreak }
    if (error === undefined) {
      const cause = STOPS.get(stopReason) ?? "other"
      return { ...failed, text: `The agent stopped early (${String(stopReason)}). ${text}`.trim(), cause }
    }
    const [login, cause] = [error.code === LOGIN_REQUIRED ? "The agent wants a login: " : "", causeOfError(error)]
    return { ...failed, text: login + rpcErrorText(error), ...(cause && { cause }) }
  }
}
