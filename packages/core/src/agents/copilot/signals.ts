import type { AgentTurns, Signal } from "../abilities.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { callsOf, isDenied, isSubagents, promptOf } from "./events.ts"

/** Nothing marks a turn's end: `assistant.turn_end` follows every response. It ends with one that calls no tool. */
const ofMessage = (data: JsonObject): ReadonlyArray<Signal> => {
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
      const isLimit = data.errorType === "rate_limit" || data.errorType === "quota"
      return [
        { kind: "ended", outcome: "failed", text: string(data.message), ...(isLimit && { limit: { resetsAt: null } }) },
      ]
    }
    default:
      return []
  }
}
