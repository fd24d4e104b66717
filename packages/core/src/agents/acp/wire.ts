import { array, type JsonObject, object, string } from "../json.ts"
import type { Decision, Prompt, Wire } from "../protocol.ts"
import { Rpc, rpcErrorText } from "../Rpc.ts"
import { LOGIN_REQUIRED, openSession } from "./session.ts"
import { requestOf, Turn } from "./Turn.ts"

/** An agent lists its slash commands just after it has opened a session, if it has any. */
const COMMANDS_MS = 1000
/** Agents trim a prompt before they look for a command, but leave this word joiner. */
const NO_COMMAND = "\u2060"
const CANCELLED = { outcome: { outcome: "cancelled" } }

const speak: Wire["speak"] = (opening, link) => {
  let sessionId = ""
  let hasCommands = false
  // There is none while `session/load` replays the conversation.
  let turn: Turn | undefined
  const unanswered = new Set<unknown>()

  const cancel = (why: Turn["cancelled"]): void => {
    if (turn) turn.cancelled = why
    rpc.notify("session/cancel", { sessionId })
    for (const id of unanswered) {
      rpc.respond(id, CANCELLED)
      link.withdraw(id)
    }
    unanswered.clear()
  }

  const permit = (id: unknown, { toolCall, options }: JsonObject): void => {
    const asking = turn
    if (asking === undefined || asking.cancelled) return rpc.respond(id, CANCELLED)
    const request = requestOf(asking.call(object(toolCall)))
    const ofKind = (kind: string): ReadonlyArray<JsonObject> =>
      array(options)
        .map(object)
        .filter((option) => option.kind === kind)
    const allows = ofKind("allow_once")
    const select = (option: JsonObject | undefined): void => {
      unanswered.delete(id)
      rpc.respond(id, option ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED)
    }
    const refuse = (): void => {
      asking.deny(object(toolCall).toolCallId, request)
      select(ofKind("reject_once")[0])
    }
    if (opening.permissions === "allow") return select(allows[0] ?? ofKind("allow_always")[0])
    if (opening.permissions === "refuse") return refuse()
    unanswered.add(id)
    const choice = allows.length > 1 ? { options: allows.map(({ name }) => string(name) ?? "") } : {}
    const asked = { ...request, ...choice, approves: allows.length === 1, callId: string(object(toolCall).toolCallId) }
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
      const update = object(params.update)
      if (method === "$/cancel_request" && unanswered.delete(params.requestId)) {
        rpc.respond(params.requestId, CANCELLED)
        link.withdraw(params.requestId)
      }
      if (method !== "session/update") return
      hasCommands ||= array(update.availableCommands).length > 0
      if (params.sessionId === sessionId) turn?.update(update)
    },
  })

  const prompt = ({ id, text, command }: Prompt): void => {
    const started = (turn = new Turn(link.note))
    const finish = (stopReason: unknown, error?: string): void => {
      turn = undefined
      unanswered.clear()
      link.end(started.finish(stopReason, error))
    }
    const looksLikeCommand = !command && /^\s*[/$]/.test(text)
    const send = (): void => {
      // ACP has no receipt. This comes first, so that a crash here can't have the message sent twice.
      link.heard(id)
      if (started.cancelled) return finish("cancelled")
      rpc.call(
        "session/prompt",
        { sessionId, prompt: [{ type: "text", text: looksLikeCommand && hasCommands ? NO_COMMAND + text : text }] },
        ({ stopReason }) => finish(stopReason),
        (error) =>
          finish("error", `${error.code === LOGIN_REQUIRED ? "The agent wants a login: " : ""}${rpcErrorText(error)}`),
      )
    }
    if (looksLikeCommand && !hasCommands) link.after(COMMANDS_MS, send)
    else send()
  }

  openSession(rpc, opening, link, (id, lasts) => {
    sessionId = id
    link.session(id)
    link.ready(lasts)
  })
  return { receive: rpc.receive, prompt, interrupt: () => cancel("interrupt"), flush: () => turn?.flush() }
}

/** The Agent Client Protocol, version 1. */
export const acp: Wire = { speak, lingers: true, steers: false }
