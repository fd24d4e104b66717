import type { HeadlessOutput } from "../abilities.ts"
import { questionsOf } from "../dialogs.ts"
import { array, type JsonObject, object, string } from "../json.ts"
import { type AgentProtocol, askEach, type Prompt, type Wire } from "../protocol.ts"
import { textsOf } from "../text.ts"
import { headlessInput, headlessOutput, heartbeat } from "./headless.ts"
import { printArguments } from "./launch.ts"

const speak: Wire["speak"] = (_opening, link) => {
  let output: HeadlessOutput = { sessionId: undefined, reply: undefined }
  /** Messages that joined the turn, until it echoes them. One that comes too late gets a turn and a result of its own. */
  let joining: ReadonlyArray<Prompt> = []
  /** Those that its next turn starts with. Their echo would come only with the model's first output. */
  let next: ReadonlyArray<Prompt> = []
  let hasSubagents = false
  let isStopping = false

  const contentOf = ({ text, command = false }: Prompt): string => headlessInput?.(text, command) ?? text
  const send = (message: Prompt): void =>
    link.write({ type: "user", message: { role: "user", content: contentOf(message) } })
  const hear = (messages: ReadonlyArray<Prompt>): void => {
    joining = joining.filter((message) => !messages.includes(message))
    for (const { id } of messages) link.heard(id)
  }

  const permit = (request_id: unknown, { subtype, tool_name, input }: JsonObject): void => {
    const respond = (answer: JsonObject): void =>
      link.write({ type: "control_response", response: { subtype: "success", request_id, response: answer } })
    if (subtype !== "can_use_tool") {
      const error = `muster can't answer ${String(subtype)}.`
      return link.write({ type: "control_response", response: { subtype: "error", request_id, error } })
    }
    const deny = (reason: string | undefined): void => {
      isStopping ||= reason === undefined
      respond({ behavior: "deny", message: reason ?? "Denied.", interrupt: reason === undefined })
    }
    const request = { tool: String(tool_name), input }
    if (tool_name !== "AskUserQuestion") {
      return link.ask(request_id, { kind: "permission", ...request, approves: true }, (decision) =>
        decision.kind === "deny" ? deny(decision.reason) : respond({ behavior: "allow" }),
      )
    }
    const questions = questionsOf(request)
    const answer = (chosen: ReadonlyArray<ReadonlyArray<string>>): void => {
      const answers = Object.fromEntries(questions.map(({ question }, at) => [question, chosen[at]?.join(", ")]))
      respond({ behavior: "allow", updatedInput: { ...object(input), answers } })
    }
    askEach(link, request_id, questions, answer, deny)
  }

  const receive = (record: JsonObject): boolean => {
    const denials = output.reply?.denials ?? []
    output = headlessOutput(output, record)
    const { sessionId, reply, windows } = output
    if (record.subtype === "init" && sessionId) {
      link.session(sessionId)
      hear(next)
      next = []
    }
    if (record.subtype === "background_tasks_changed")
      hasSubagents = array(record.tasks).some((task) => object(task).task_type !== "local_bash")
    if (record.type === "control_request") permit(record.request_id, object(record.request))
    if (record.type === "control_cancel_request") link.withdraw(record.request_id)
    if (record.type === "user" && record.isReplay === true) {
      const echo = textsOf(object(record.message).content).join("\n").trim()
      hear(joining.filter(({ text }) => text.trim() === echo).slice(0, 1))
    }
    if (record.type === "result" && reply) {
      const whole = { ...reply, denials: [...denials, ...reply.denials], ...(windows?.length && { windows }) }
      output = { ...output, reply: whole }
      if (isStopping && reply.outcome === "failed") link.end({ ...whole, text: "", outcome: "interrupted" })
      else if (isStopping || (joining.length === 0 && (!hasSubagents || reply.outcome === "failed"))) link.end(whole)
      next = joining
    }
    return string(record.type) !== undefined
  }

  const interrupt = (): void => {
    isStopping = true
    link.write({
      type: "control_request",
      request_id: "interrupt",
      request: { subtype: "interrupt", cancel_queued: true },
    })
  }

  link.ready(true)
  return {
    receive,
    prompt: (message) => {
      next = [message]
      send(message)
    },
    steer: (message) => {
      joining = [...joining, message]
      send(message)
    },
    interrupt,
  }
}

/** Claude Code's stream-json in both directions, in which it asks its host for permission. */
export const streamJson: Wire = { speak, lingers: false, steers: true, heartbeat }

export const claudeProtocol: AgentProtocol = {
  wire: "stream-json",
  namesModel: true,
  startSeconds: 120,
  launchArguments: (spec) => [
    ...["--input-format", "stream-json", "--replay-user-messages", "--permission-prompt-tool", "stdio"],
    ...printArguments(spec),
  ],
}
