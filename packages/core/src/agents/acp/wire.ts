import { array, object, string } from "../json.ts"
import type { Decision, Prompt, Wire } from "../protocol.ts"
import { Rpc } from "../Rpc.ts"
import { type Acp, allSent, isKind, type Requests, type Sent, sent } from "./messages.ts"
import { usageRecords } from "./meter.ts"
import { openSession } from "./session.ts"
import { requestOf, Turn } from "./Turn.ts"

/** An agent lists its slash commands just after it has opened a session, if it has any. */
const COMMANDS_MS = 1000
/** Agents trim a prompt before they look for a command, but leave this word joiner. */
const NO_COMMAND = "\u2060"
/**
 * ACP has no receipt for a prompt. An agent must answer a method that it lacks, so that answer, to a request sent right
 * behind the prompt, shows that it has read the prompt.
 */
const RECEIPT = "_muster/receipt"
const CANCELLED: Acp.RequestPermissionResponse = { outcome: { outcome: "cancelled" } }

const speak: Wire["speak"] = (opening, link) => {
  let sessionId = ""
  let model: string | undefined
  let program: unknown
  /** The running turn has told of its tokens already. */
  let isCounted = false
  let hasCommands = false
  /** Says, once, that the agent has the prompt that it was last sent. */
  let hear: (() => void) | undefined
  // There is none while `session/load` replays the conversation.
  let turn: Turn | undefined
  const unanswered = new Set<unknown>()

  const count = (response: Parameters<typeof usageRecords>[0]): void => {
    for (const record of usageRecords(response)) {
      isCounted = true
      link.note({ ...record, model: record.model ?? model })
    }
  }

  const cancel = (why: Turn["cancelled"]): void => {
    if (turn) turn.cancelled = why
    rpc.notify("session/cancel", { sessionId } satisfies Acp.CancelNotification)
    for (const id of unanswered) {
      rpc.respond(id, CANCELLED)
      link.withdraw(id)
    }
    unanswered.clear()
  }

  const permit = (id: unknown, params: Sent<Acp.RequestPermissionRequest>): void => {
    const asking = turn
    if (asking === undefined || asking.cancelled) return rpc.respond(id, CANCELLED)
    hear?.()
    const call = asking.call(sent(params.toolCall))
    const request = requestOf(call)
    const ofKind = (kind: Acp.PermissionOptionKind): ReadonlyArray<Sent<Acp.PermissionOption>> =>
      allSent<Acp.PermissionOption>(params.options).filter((option) => option.kind === kind)
    const allows = ofKind("allow_once")
    const select = (option: Sent<Acp.PermissionOption> | undefined): void => {
      const outcome: Acp.RequestPermissionOutcome = { outcome: "selected", optionId: String(option?.optionId) }
      unanswered.delete(id)
      rpc.respond(id, option ? { outcome } : CANCELLED)
    }
    const refuse = (): void => {
      asking.deny(call.toolCallId, request)
      select(ofKind("reject_once")[0])
    }
    if (opening.permissions === "allow") return select(allows[0] ?? ofKind("allow_always")[0])
    if (opening.permissions === "refuse") return refuse()
    unanswered.add(id)
    const choice = allows.length > 1 ? { options: allows.map(({ name }) => string(name) ?? "") } : {}
    const asked = { ...request, ...choice, approves: allows.length === 1, callId: string(call.toolCallId) }
    link.ask(id, { kind: "permission", ...asked }, (decision: Decision) => {
      if (decision.kind === "approve") return select(allows[0])
      if (decision.kind === "choose") return select(allows[decision.indexes[0] ?? -1])
      refuse()
      cancel("refusal")
    })
  }

  const rpc: Rpc = new Rpc(link.write, {
    request: (method, params, id) => {
      if (method === "session/request_permission") permit(id, params)
      return method === "session/request_permission"
    },
    notification: (method, params) => {
      const update = sent<Acp.SessionUpdate>(params.update)
      if (method === "$/cancel_request" && unanswered.delete(params.requestId)) {
        rpc.respond(params.requestId, CANCELLED)
        link.withdraw(params.requestId)
      }
      if (method !== "session/update") return
      hasCommands ||= array(update.availableCommands).length > 0
      if (params.sessionId !== sessionId) return
      if (isKind(update, "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan"))
        hear?.()
      if (isKind(update, "usage_update")) link.note({ type: "context", model, used: update.used, cost: update.cost })
      // Qwen Code 0.15 counts each response on a chunk of its own.
      if (turn) count({ usage: object(update._meta).usage })
      turn?.update(update)
    },
  })

  const prompt = ({ id, text, command }: Prompt): void => {
    const started = (turn = new Turn(link.note, program === "gemini-cli" && !command))
    const finish = (response: Sent<Acp.PromptResponse>, error?: Sent<Acp.Error>): void => {
      hear?.()
      turn = undefined
      unanswered.clear()
      if (!isCounted) count(response)
      isCounted = false
      link.end(started.finish(response.stopReason, error))
    }
    const looksLikeCommand = !command && /^\s*[/$]/.test(text)
    const send = (): void => {
      if (started.cancelled) return finish({ stopReason: "cancelled" })
      const heard = (): void => {
        if (hear !== heard) return
        hear = undefined
        link.heard(id)
      }
      hear = heard
      const params: Requests["session/prompt"] = {
        sessionId,
        prompt: [{ type: "text", text: looksLikeCommand && hasCommands ? NO_COMMAND + text : text }],
      }
      rpc.call("session/prompt", params, finish, (error) => finish({}, error))
      rpc.call(RECEIPT, {}, heard, heard)
    }
    if (looksLikeCommand && !hasCommands) link.after(COMMANDS_MS, send)
    else send()
  }

  openSession(rpc, opening, link, (session) => {
    sessionId = session.id
    model = session.model
    program = session.program
    link.session(session.id)
    link.ready(session.lasts)
  })
  return { receive: rpc.receive, prompt, interrupt: () => cancel("interrupt"), flush: () => turn?.flush() }
}

/** The Agent Client Protocol, version 1. */
export const acp: Wire = { speak, lingers: true, steers: false }
