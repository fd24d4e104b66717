import type { UsageWindow } from "@muster/contracts"
import type { AgentTurns, Signal } from "../abilities.ts"
import { causeOf, type Causes } from "../causes.ts"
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

/** Without a subscription, Claude Code 2.1 knows of a limit only that it got a 429. */
const CAUSES: Causes = {
  authentication_failed: "account",
  oauth_org_not_allowed: "account",
  billing_error: "account",
  rate_limit: "limit",
  overloaded: "passing",
  server_error: "passing",
  refusal: "refusal",
}

const ofAssistant = (record: JsonObject): ReadonlyArray<Signal> => {
  const message = object(record.message)
  const text = textsOf(message.content).join("\n")
  if (record.isApiErrorMessage === true) {
    const info = object(object(record.apiErrorParams).rate_limit_info)
    const code =
      message.stop_reason === "refusal"
        ? "refusal"
        : record.apiError === "usage_limit_reached"
          ? "rate_limit"
          : record.error
    const cause = causeOf({ code, status: record.apiErrorStatus, text }, CAUSES)
    return [
      { kind: "windows", windows: windowsOf(info) },
      { kind: "ended", outcome: "failed", text, cause, resetsAt: resetTime(info.resetsAt) },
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
