import { parseJson } from "../../system/lines.ts"
import type { AgentTurns, Signal } from "../abilities.ts"
import { type JsonObject, object, string } from "../json.ts"
import { textsOf } from "../text.ts"
import { isSummary, promptOf } from "./prompts.ts"

/** How Codex 0.177 answers a call that would need an approval which nobody can give. */
const REFUSED =
  /^(approval policy is \w+; reject|.{0,80}(rejected by user|approval request failed|approval is not supported|requires approval|user cancelled MCP))/is

/** Codex 0.177 passes on the body of an HTTP 400 as it is. */
export const errorText = (error: unknown): string | undefined => {
  const message = string(object(error).message)
  return string(object(object(parseJson(message ?? "")).error).message) ?? message
}

const ofEvent = (event: JsonObject): ReadonlyArray<Signal> => {
  const error = errorText(event.error)
  switch (event.type) {
    case "task_started":
      return [{ kind: "started" }]
    case "task_complete":
      return [
        { kind: "ended", outcome: error ? "failed" : "completed", text: error ?? string(event.last_agent_message) },
      ]
    case "turn_aborted":
      return [{ kind: "ended", outcome: "interrupted" }]
    default:
      return []
  }
}

const ofItem = (item: JsonObject): ReadonlyArray<Signal> => {
  const id = String(item.call_id)
  switch (item.type) {
    case "function_call":
    case "custom_tool_call": {
      const tool = [item.namespace, item.name].filter(Boolean).join("__")
      const input = item.input ?? parseJson(String(item.arguments)) ?? { raw: item.arguments }
      const delegates = `${tool} ${string(item.input)}`.includes("spawn_agent")
      return [{ kind: "call", call: { id, tool, input } }, ...(delegates ? [{ kind: "delegated" } as const] : [])]
    }
    case "function_call_output":
    case "custom_tool_call_output":
      return [{ kind: "result", id, denied: textsOf(item.output).some((text) => REFUSED.test(text)) }]
    case "message":
      return item.role === "assistant" ? [{ kind: "output", text: textsOf(item.content).join("\n") }] : []
    default:
      return []
  }
}

export const signals: AgentTurns["signals"] = (record) => {
  const text = promptOf(record)
  if (text !== undefined) return [{ kind: "prompt", text }]
  const payload = object(record.payload)
  if (record.type === "event_msg") return ofEvent(payload)
  return record.type === "response_item" && !isSummary(record) ? ofItem(payload) : []
}
