import type { UsageWindow } from "@muster/contracts"
import type { AgentTurns, Signal } from "../abilities.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import { resetTime } from "../limits.ts"
import { textsOf } from "../text.ts"
import { authorOf, promptOf } from "./prompts.ts"

const blocksOf = (record: JsonObject, type: string): ReadonlyArray<JsonObject> =>
  array(object(record.message).content)
    .map(object)
    .filter((block) => block.type === type)

const WINDOWS: Readonly<Record<string, string>> = { five_hour: "5h", seven_day: "7d" }

/** From a `rate_limit_info`. */
export const windowsOf = (info: JsonObject): ReadonlyArray<UsageWindow> => {
  const type = string(info.rateLimitType)
  const refused = info.status === "rejected" && type ? { [type]: { utilization: 1, resetsAt: info.resetsAt } } : {}
  return Object.entries({ ...refused, ...object(info.unifiedWindows) }).flatMap(([name, window]) => {
    const { utilization, resetsAt } = object(window)
    const used = number(utilization)
    return used === undefined
      ? []
      : { name: WINDOWS[name] ?? name, usedPercent: Math.round(used * 1000) / 10, resetsAt: resetTime(resetsAt) }
  })
}

const ofAssistant = (record: JsonObject): ReadonlyArray<Signal> => {
  const message = object(record.message)
  const text = textsOf(message.content).join("\n")
  if (record.isApiErrorMessage === true) {
    const info = object(object(record.apiErrorParams).rate_limit_info)
    // Without a subscription, Claude Code 2.1 knows only that it got a 429.
    const isLimit = record.apiError === "usage_limit_reached" || record.error === "rate_limit"
    const limit = isLimit ? { resetsAt: resetTime(info.resetsAt) } : undefined
    return [
      { kind: "windows", windows: windowsOf(info) },
      { kind: "ended", outcome: "failed", text, limit },
    ]
  }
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
  if (object(record.origin).kind === "auto-continuation") return [{ kind: "started" }]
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
  if (record.type === "system" && /\bcontinue automatically\b/.test(string(record.content) ?? ""))
    return [{ kind: "armed" }]
  const absorbed = promptOf(record)
  return absorbed === undefined ? [] : [{ kind: "prompt", text: absorbed }]
}
