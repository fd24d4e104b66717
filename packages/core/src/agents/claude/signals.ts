import type { AgentTurns, Signal } from "../abilities.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import { textsOf } from "../text.ts"
import { authorOf, promptOf } from "./prompts.ts"

const blocksOf = (record: JsonObject, type: string): ReadonlyArray<JsonObject> =>
  array(object(record.message).content)
    .map(object)
    .filter((block) => block.type === type)

const ofAssistant = (record: JsonObject): ReadonlyArray<Signal> => {
  const message = object(record.message)
  const text = textsOf(message.content).join("\n")
  if (record.isApiErrorMessage === true) return [{ kind: "ended", outcome: "failed", text }]
  if (message.model === "<synthetic>") return []
  return [
    {
      kind: "output",
      text: text || undefined,
      response: string(message.id),
      final: message.stop_reason === "end_turn",
    },
    ...blocksOf(record, "tool_use").map(({ id, name, input }): Signal => ({
      kind: "call",
      call: { id: String(id), tool: String(name), input },
    })),
  ]
}

const ofUser = (record: JsonObject): ReadonlyArray<Signal> => {
  const text = promptOf(record)
  // Prompts that waited in Claude Code's own queue share one turn.
  if (text !== undefined)
    return [...(record.promptSource === "queued" ? [] : [{ kind: "started" } as const]), { kind: "prompt", text }]
  if (authorOf(record) === "interrupt") return [{ kind: "ended", outcome: "interrupted" }]
  if (object(record.origin).kind === "task-notification") return [{ kind: "woken" }]
  return blocksOf(record, "tool_result").map((block) => ({ kind: "result", id: String(block.tool_use_id) }))
}

export const signals: AgentTurns["signals"] = (record) => {
  if (record.isSidechain === true) return []
  if (record.type === "assistant") return ofAssistant(record)
  if (record.type === "user") return ofUser(record)
  if (record.subtype === "turn_duration") {
    return [{ kind: "ended", outcome: "completed", background: (number(record.pendingBackgroundAgentCount) ?? 0) > 0 }]
  }
  const absorbed = promptOf(record)
  return absorbed === undefined ? [] : [{ kind: "prompt", text: absorbed }]
}
