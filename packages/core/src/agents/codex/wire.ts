import type { Reply, ToolRequest } from "@muster/contracts"
import { Predicate, Record } from "effect"
import { questionsOf } from "../dialogs.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import { type AgentProtocol, askEach, type Prompt, type Wire } from "../protocol.ts"
import { Rpc, rpcErrorText } from "../Rpc.ts"
import { isScriptStep } from "./calls.ts"
import { serverArguments } from "./launch.ts"
import { errorText } from "./signals.ts"

/** A request for permission, and the results that allow it once and that refuse it. */
interface Approval extends ToolRequest {
  readonly allow: JsonObject
  readonly refuse: JsonObject
}

/** The parameters that only route a request, or offer to allow more than it. */
const NOT_ASKED = /^(\w+Id|kind|startedAtMs|availableDecisions|commandActions|proposed\w+)$/
const DECISIONS = { allow: { decision: "accept" }, refuse: { decision: "decline" } }

/** `item` is what Codex last said of the call: a request to change files doesn't name them. */
const approvalOf = (method: string, params: JsonObject, item: JsonObject): Approval | undefined => {
  const { command, ...asked } = Record.filter(
    params,
    (value, key) => Predicate.isNotNull(value) && !NOT_ASKED.test(key),
  )
  switch (method) {
    case "item/commandExecution/requestApproval":
      return { tool: "exec_command", input: { cmd: command ?? item.command, ...asked }, ...DECISIONS }
    case "item/fileChange/requestApproval": {
      const files = array(item.changes).map((change) => string(object(change).path))
      return { tool: "apply_patch", input: { files: files.join(", "), changes: item.changes, ...asked }, ...DECISIONS }
    }
    case "item/permissions/requestApproval": {
      const allow = { permissions: params.permissions, scope: "turn" }
      return { tool: "request_permissions", input: asked, allow, refuse: { permissions: {}, scope: "turn" } }
    }
    case "mcpServer/elicitation/request": {
      const { codex_approval_kind: kind, tool_params } = object(params._meta)
      if (kind !== "mcp_tool_call") return undefined
      const name = /run tool "(.+)"/.exec(string(params.message) ?? "")?.[1]
      const tool = `mcp__${String(params.serverName)}__${name ?? "tool"}`
      return {
        tool,
        input: tool_params ?? asked,
        allow: { action: "accept", content: {} },
        refuse: { action: "decline" },
      }
    }
    default:
      return undefined
  }
}

const speak: Wire["speak"] = ({ cwd, resume }, link) => {
  let threadId = ""
  let turnId: unknown
  /** What has to wait for the turn's id. */
  const early: Array<() => void> = []
  const unheard: Array<Prompt> = []
  const items = new Map<unknown, JsonObject>()
  let reply: Reply = { text: "", outcome: "interrupted", denials: [] }

  const inTurn = (act: () => void): void => void (turnId === undefined ? early.push(act) : act())
  const ignore = (): void => {}
  const fail = (what: string) => (error: JsonObject) => link.fail(`could not ${what}: ${rpcErrorText(error)}`)
  const inputOf = (text: string): JsonObject => ({ input: [{ type: "text", text }] })
  const interrupt = (): void => inTurn(() => rpc.call("turn/interrupt", { threadId, turnId }, ignore, ignore))

  /** A refusal has no place for a reason, which joins the turn just before it. */
  const deny = (id: unknown, params: JsonObject, result: JsonObject, reason: string | undefined): void => {
    const respond = (): void => rpc.respond(id, result)
    if (reason === undefined) return rpc.call("turn/interrupt", { threadId, turnId }, ignore, respond)
    const where = { threadId: params.threadId, expectedTurnId: params.turnId ?? turnId }
    rpc.call("turn/steer", { ...where, ...inputOf(reason) }, respond, respond)
  }

  const request = (method: string, params: JsonObject, id: unknown): boolean => {
    if (method === "item/tool/requestUserInput") {
      const answer = (chosen: ReadonlyArray<ReadonlyArray<string>>): void => {
        const answers = array(params.questions).map((question, at) => [object(question).id, { answers: chosen[at] }])
        rpc.respond(id, { answers: Object.fromEntries(answers) })
      }
      const questions = questionsOf({ tool: method, input: params })
      askEach(link, id, questions, answer, (reason) => deny(id, params, { answers: {} }, reason))
      return true
    }
    const approval = approvalOf(method, params, items.get(params.itemId) ?? {})
    if (approval === undefined) return false
    const { tool, input, allow, refuse } = approval
    const callId = isScriptStep(params.itemId) ? undefined : string(params.itemId)
    const call = callId === undefined ? { isOfOpenCall: params.threadId === threadId } : { callId }
    link.ask(id, { kind: "permission", tool, input, approves: true, ...call }, (decision) => {
      if (decision.kind !== "deny") return rpc.respond(id, allow)
      reply = { ...reply, denials: [...reply.denials, { tool, input }] }
      deny(id, params, refuse, decision.reason)
    })
    return true
  }

  const notification = (method: string, params: JsonObject): void => {
    const [item, turn] = [object(params.item), object(params.turn)]
    if (method === "serverRequest/resolved") link.withdraw(params.requestId)
    if (method === "item/started") items.set(item.id, item)
    if (method === "item/completed") items.delete(item.id)
    // The rest of what subagents do is their own.
    if (params.threadId !== threadId) return
    if (method === "turn/started") {
      turnId = turn.id
      for (const act of early.splice(0)) act()
    } else if (method === "item/completed" && item.type === "userMessage") {
      const at = unheard.findIndex(({ text }) => text === object(array(item.content)[0]).text)
      for (const { id } of at === -1 ? [] : unheard.splice(at, 1)) link.heard(id)
    } else if (method === "item/completed" && item.type === "agentMessage") {
      reply = { ...reply, text: string(item.text) ?? "" }
    } else if (method === "thread/tokenUsage/updated") {
      reply = { ...reply, sessionTokens: number(object(object(params.tokenUsage).total).totalTokens) }
    } else if (method === "turn/completed") {
      if (turn.status === "failed") link.end({ ...reply, outcome: "failed", text: errorText(turn.error) ?? "" })
      else link.end({ ...reply, outcome: turn.status === "completed" ? "completed" : "interrupted" })
    }
  }

  const rpc: Rpc = new Rpc(link.write, { request, notification })
  const opened = ({ thread }: JsonObject): void => {
    threadId = String(object(thread).id)
    link.session(threadId)
    link.ready(true)
  }
  // Given a `cwd`, Codex 0.177 starts a thread by trusting that folder for good. Its own directory is the same one.
  const open = (): void =>
    resume === null
      ? rpc.call("thread/start", {}, opened, fail("open a session"))
      : rpc.call(
          "thread/resume",
          { threadId: resume, cwd, excludeTurns: true },
          opened,
          fail(`load the session ${resume}`),
        )
  rpc.call("initialize", { clientInfo: { name: "muster", version: "0" } }, open, fail("start"))

  return {
    receive: rpc.receive,
    prompt: (message) => {
      unheard.push(message)
      rpc.call("turn/start", { threadId, ...inputOf(message.text) }, ignore, fail("start a turn"))
    },
    steer: (message) => {
      unheard.push(message)
      inTurn(() =>
        rpc.call("turn/steer", { threadId, expectedTurnId: turnId, ...inputOf(message.text) }, ignore, ignore),
      )
    },
    interrupt,
  }
}

/** The JSON-RPC of `codex app-server`. */
export const appServer: Wire = { speak, lingers: false, steers: true }

export const codexProtocol: AgentProtocol = {
  wire: "app-server",
  namesModel: true,
  startSeconds: 120,
  launchArguments: serverArguments,
}
