import { questionsOf } from "../dialogs.ts"
import { array, type JsonObject, object, string } from "../json.ts"
import { type AgentProtocol, askEach, type Prompt, type Wire } from "../protocol.ts"
import type { HeadlessOutput } from "../abilities.ts"
import { headlessInput, headlessOutput } from "./headless.ts"
import { printArguments } from "./launch.ts"

const speak: Wire["speak"] = (_opening, link) => {
  let output: HeadlessOutput = { sessionId: undefined, reply: undefined }
  /** The messages that it hasn't echoed yet. One that comes too late for a turn gets another, with its own result. */
  const unheard: Array<Prompt> = []
  let hasSubagents = false
  let isStopping = false

  const send = (message: Prompt): void => {
    const content = headlessInput?.(message.text, message.command === true)
    // A slash command is never echoed.
    if (message.command) link.heard(message.id)
    else unheard.push(message)
    link.write({ type: "user", message: { role: "user", content } })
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
    if (record.subtype === "init" && sessionId) link.session(sessionId)
    if (record.subtype === "background_tasks_changed")
      hasSubagents = array(record.tasks).some((task) => object(task).task_type !== "local_bash")
    if (record.type === "control_request") permit(record.request_id, object(record.request))
    if (record.type === "control_cancel_request") link.withdraw(record.request_id)
    if (record.type === "user" && record.isReplay === true) {
      const heard = unheard.shift()
      if (heard) link.heard(heard.id)
    }
    if (record.type === "result" && reply) {
      const whole = { ...reply, denials: [...denials, ...reply.denials], ...(windows?.length && { windows }) }
      output = { ...output, reply: whole }
      if (isStopping && reply.outcome === "failed") link.end({ ...whole, text: "", outcome: "interrupted" })
      else if (isStopping || reply.outcome === "failed" || (unheard.length === 0 && !hasSubagents)) link.end(whole)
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
  return { receive, prompt: send, steer: send, interrupt }
}

/** Claude Code's stream-json in both directions, in which it asks its host for permission. */
export const streamJson: Wire = { speak, lingers: false, steers: true }

export const claudeProtocol: AgentProtocol = {
  wire: "stream-json",
  namesModel: true,
  startSeconds: 120,
  launchArguments: (spec) => [
    ...["--input-format", "stream-json", "--replay-user-messages", "--permission-prompt-tool", "stdio"],
    ...printArguments(spec),
  ],
}
