import type { AgentTurns, Signal } from "../abilities.ts"
import { causeOf, type Causes } from "../causes.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { callsOf, FILTERED, isDenied, isSubagents, promptOf } from "./events.ts"

const CAUSES: Causes = {
  authentication: "account",
  authorization: "account",
  quota: "limit",
  rate_limit: "limit",
  context_limit: "context",
}

/** Nothing marks a turn's end: `assistant.turn_end` follows every response. It ends with one that calls no tool. */
const ofMessage = (data: JsonObject): ReadonlyArray<Signal> => {
  if (data.content === FILTERED) return [{ kind: "ended", outcome: "failed", text: FILTERED, cause: "refusal" }]
  const calls = callsOf(data).map((call): Signal => ({ kind: "call", call }))
  const isPart = data.phase === "commentary" || (number(data.chunkIndex) ?? 0) + 1 < (number(data.chunkCount) ?? 1)
  const final = calls.length === 0 && !isPart
  return [
    { kind: "output", text: string(data.content) || undefined, final },
    ...(final ? [{ kind: "ended", outcome: "completed" } as const] : calls),
  ]
}

export const signals: AgentTurns["signals"] = (event) => {
  const data = object(event.data)
  if (event.type === "subagent.started") return data.executionMode === "background" ? [{ kind: "delegated" }] : []
  if (isSubagents(event)) return []
  switch (event.type) {
    case "user.message": {
      const text = promptOf(event)
      if (text === undefined) return []
      return [...(data.delivery === "steering" ? [] : [{ kind: "started" } as const]), { kind: "prompt", text }]
    }
    case "assistant.message":
      return ofMessage(data)
    case "tool.execution_complete":
      return [{ kind: "result", id: String(data.toolCallId), denied: isDenied(data) }]
    case "session.task_complete":
      return data.success === false ? [] : [{ kind: "output", text: string(data.summary) || undefined, final: true }]
    case "abort":
      return [{ kind: "ended", outcome: "interrupted" }]
    case "session.error": {
      const cause = causeOf({ code: data.errorType, status: data.statusCode, text: data.message }, CAUSES)
      return [{ kind: "ended", outcome: "failed", text: string(data.message), cause }]
    }
    default:
      return []
  }
}
