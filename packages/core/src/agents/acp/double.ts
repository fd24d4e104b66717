import { Effect } from "effect"
import { type AgentDouble, REFUSED } from "../../testing/agents/AgentDouble.ts"
import { object, string } from "../json.ts"
import { textsOf } from "../text.ts"
import type { Acp } from "./messages.ts"

const OPTIONS: ReadonlyArray<Acp.PermissionOption> = [
  { optionId: "yes", kind: "allow_once", name: "Allow" },
  { optionId: "no", kind: "reject_once", name: "Reject" },
]

const STOPS: ReadonlyMap<string, Acp.StopReason> = new Map([
  ["completed", "end_turn"],
  ["interrupted", "cancelled"],
  ["context", "max_tokens"],
  ["refusal", "refusal"],
])

const serve: AgentDouble["serve"] = (agent) => {
  let sessionId = ""
  let promptId: unknown
  const update = (update: Acp.SessionUpdate): object => ({ method: "session/update", params: { sessionId, update } })
  return {
    hear: Effect.fnUntraced(function* ({ id, method, params, result }) {
      if (method === undefined) return yield* agent.answer(object(result))
      if (method === "session/cancel") return yield* agent.interrupt
      if (method === "session/prompt") {
        promptId = id
        return yield* agent.prompt(textsOf(object(params).prompt).join(""))
      }
      if (method === "session/new" || method === "session/load")
        sessionId = yield* agent.open(string(object(params).sessionId))
      const hello: Acp.InitializeResponse = { protocolVersion: 1, agentCapabilities: { loadSession: true } }
      yield* agent.write({ id, result: method === "initialize" ? hello : { sessionId, models: {} } })
    }),
    tell: (happening) => {
      switch (happening.type) {
        case "prompt":
          return []
        case "output": {
          const { type, text } = happening.output
          const sessionUpdate = type === "thinking" ? "agent_thought_chunk" : "agent_message_chunk"
          return [update({ sessionUpdate, messageId: text, content: { type: "text", text } })]
        }
        case "call": {
          const { id: toolCallId, call } = happening
          const kind = call.type === "shell" ? "execute" : "other"
          const rawInput = call.type === "shell" ? { command: call.command } : call
          return [update({ sessionUpdate: "tool_call", toolCallId, title: call.type, kind, rawInput })]
        }
        case "result": {
          const { id: toolCallId, text: rawOutput, isRefused } = happening
          return [
            update({
              sessionUpdate: "tool_call_update",
              toolCallId,
              rawOutput,
              status: isRefused ? "failed" : "completed",
            }),
          ]
        }
        case "end": {
          const { outcome, text: message, failure } = happening
          const stopReason = STOPS.get(failure?.cause ?? outcome)
          const error = { code: failure?.status ?? -32603, message }
          return [{ id: promptId, ...(stopReason ? { result: { stopReason } } : { error }) }]
        }
      }
    },
    ask: Effect.fnUntraced(function* (call, toolCallId) {
      if (call.type === "question") return REFUSED
      const params = { sessionId, toolCall: { toolCallId }, options: OPTIONS }
      const { outcome } = yield* agent.request({ id: toolCallId, method: "session/request_permission", params })
      return object(outcome).optionId === "yes" ? undefined : REFUSED
    }),
  }
}

/** Any agent that speaks ACP. It keeps no file of its own, and ACP has no way to ask a question. */
export const acpDouble: AgentDouble = {
  invocation: () => ({ mode: "protocol", resume: undefined, sessionId: undefined }),
  serve,
  open: () => Effect.succeed({ record: () => Effect.void, signal: () => Effect.void }),
}
