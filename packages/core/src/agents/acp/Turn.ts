import type { Reply, ToolRequest } from "@muster/contracts"
import { Predicate, Record } from "effect"
import { array, isObject, object, string } from "../json.ts"
import type { Link } from "../protocol.ts"
import { type Acp, isKind, type Sent } from "./messages.ts"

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

/** Folds one turn's `session/update`s into its reply, and into records for muster's transcript. */
export class Turn {
  readonly denials: Array<ToolRequest> = []
  /** muster has asked for its end, or a person has refused a request. */
  cancelled: "interrupt" | "refusal" | undefined
  private readonly calls = new Map<unknown, Call>()
  private pending = { text: "", thinking: "" }
  private lastWords = ""
  private messageId: unknown

  constructor(private readonly note: Link["note"]) {}

  update(update: Sent<Acp.SessionUpdate>): void {
    const text = string(object(update.content).text) ?? ""
    if (isKind(update, "agent_message_chunk")) {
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

  /** Qwen Code 0.15 answers a cancellation with an error, and OpenCode 1.19 a refusal with `end_turn`. */
  finish(stopReason: unknown, error?: string): Reply {
    this.flush()
    const { denials, cancelled, lastWords: text } = this
    if (stopReason === "end_turn" && cancelled !== "refusal") return { text, outcome: "completed", denials }
    if (stopReason === "cancelled" || cancelled) return { text, outcome: "interrupted", denials }
    return {
      text: error ?? `The agent stopped early (${String(stopReason)}). ${text}`.trim(),
      outcome: "failed",
      denials,
    }
  }
}
