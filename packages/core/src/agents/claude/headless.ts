import type { AgentHeadless } from "../abilities.ts"
import { array, number, object, string } from "../json.ts"
import { windowsOf } from "./signals.ts"

/** With `--print`, Claude Code 2.1 reads a command only from the very first character, and has no shell mode. */
export const headlessInput: AgentHeadless["input"] = (text, isCommand) =>
  !isCommand && text.startsWith("/") ? ` ${text}` : text

export const headlessOutput: AgentHeadless["output"] = (known, record) => {
  if (record.subtype === "init") return { ...known, sessionId: string(record.session_id) }
  if (record.type === "rate_limit_event") return { ...known, windows: windowsOf(object(record.rate_limit_info)) }
  if (record.type !== "result") return known
  return {
    ...known,
    reply: {
      text: string(record.result) ?? array(record.errors).join("\n"),
      // An API error has the subtype `success`.
      outcome: record.is_error === true ? "failed" : "completed",
      denials: array(record.permission_denials)
        .map(object)
        .map((call) => ({ tool: String(call.tool_name), input: call.tool_input })),
      sessionCostUsd: number(record.total_cost_usd),
    },
  }
}

/** Claude Code 2.1 prints one every 30 seconds while a tool runs. */
export const heartbeat = /^\{"type":"(tool_progress|keep_alive)"/
