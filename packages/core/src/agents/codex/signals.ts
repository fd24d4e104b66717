import type { FailureCause, UsageWindow } from "@muster/contracts"
import { parseJson } from "../../system/lines.ts"
import type { AgentTurns, Signal } from "../abilities.ts"
import { causeOf, type Causes } from "../causes.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { resetTime } from "../limits.ts"
import { textsOf } from "../text.ts"
import { isSummary, promptOf } from "./prompts.ts"

/** How Codex 0.177 answers a call that would need an approval which nobody can give. */
export const REFUSED =
  /^(approval policy is \w+; reject|.{0,80}(rejected by user|approval request failed|approval is not supported|requires approval|user cancelled MCP))/is

/** Codex 0.177 passes on the body of an HTTP 400 as it is. */
export const errorText = (error: unknown): string | undefined => {
  const message = string(object(error).message)
  return string(object(object(parseJson(message ?? "")).error).message) ?? message
}

const CAUSES: Causes = {
  context_window_exceeded: "context",
  usage_limit_exceeded: "limit",
  rate_limit_exceeded: "limit",
  api_key_spend_limit_exceeded: "account",
  project_spend_limit_exceeded: "account",
  organization_spend_limit_exceeded: "account",
  unauthorized: "account",
  cyber_policy: "refusal",
  bio_policy: "refusal",
  misalignment_policy_violation: "refusal",
  flex_unavailable: "passing",
  policy_capacity_unavailable: "passing",
  server_overloaded: "passing",
  internal_server_error: "passing",
}

/** Codex 0.177 gives the first two the name of a usage limit, though no reset ends them, and the third no name. */
const NO_ACCOUNT = /^(Quota exceeded|To use Codex with your|Missing environment variable)/

/** `info` is a name, or for a request that failed an object such as `{http_connection_failed: {http_status_code}}`. */
const causeOfError = (info: unknown, text: string): FailureCause | undefined => {
  const [request] = Object.values(object(info)).filter((details) => "http_status_code" in object(details))
  const status = object(request).http_status_code
  if (NO_ACCOUNT.test(text)) return "account"
  return status === null ? "passing" : causeOf({ code: info, status, text }, CAUSES)
}

const windowOf = ({ used_percent, window_minutes, resets_at }: JsonObject): ReadonlyArray<UsageWindow> => {
  const [usedPercent, minutes = 0] = [number(used_percent), number(window_minutes)]
  const name =
    minutes === 0 ? "plan" : minutes % 1440 === 0 ? `${minutes / 1440}d` : `${Number((minutes / 60).toFixed(1))}h`
  return usedPercent === undefined ? [] : [{ name, usedPercent, resetsAt: resetTime(resets_at) }]
}

const ofEvent = (event: JsonObject): ReadonlyArray<Signal> => {
  const error = errorText(event.error)
  switch (event.type) {
    case "task_started":
      return [{ kind: "started" }]
    case "task_complete": {
      const cause = error === undefined ? undefined : causeOfError(object(event.error).codex_error_info, error)
      const text = error ?? string(event.last_agent_message)
      return [{ kind: "ended", outcome: error ? "failed" : "completed", text, cause }]
    }
    case "token_count": {
      const { primary, secondary } = object(event.rate_limits)
      return [{ kind: "windows", windows: [primary, secondary].map(object).flatMap(windowOf) }]
    }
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
