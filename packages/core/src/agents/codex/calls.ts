import type { ToolCall } from "@muster/contracts"
import { parseJson } from "../../system/lines.ts"
import type { Entry } from "../AgentHistory.ts"
import { array, isObject, type JsonObject, number, object, string } from "../json.ts"
import { textsOf } from "../text.ts"
import { REFUSED } from "./signals.ts"

/** Calls gather in one message, which the next assistant text joins and ends. */
export const GATHERING = "calls"

/** Codex reports failure only in the header that it puts before a tool's output. */
const FAILED =
  /^(?:(?:Chunk ID|Wall time): .*\n)*(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed|aborted)/

const inputOf = (item: JsonObject): unknown => {
  if (typeof item.input === "string") return { raw: item.input }
  if (typeof item.arguments === "string") return parseJson(item.arguments) ?? { raw: item.arguments }
  const prompt = string(item.revised_prompt)
  return item.arguments ?? item.action ?? (prompt === undefined ? {} : { prompt })
}

/** Every item whose type ends in `_call`: functions, custom tools, the shell, searches and image generation. */
export const callEntry = (item: JsonObject, type: string): Entry => {
  const name = string(item.name) ?? type.replace(/_call$/, "")
  const namespace = string(item.namespace)
  const call = {
    id: string(item.call_id) ?? string(item.id) ?? "",
    name: namespace?.startsWith("mcp__") ? `${namespace.replace(/__$/, "")}__${name}` : name,
    input: inputOf(item),
  }
  return { kind: "reply", key: GATHERING, call, done: item.call_id === undefined }
}

const withOutput = (call: ToolCall, item: JsonObject): ToolCall => {
  const output = isObject(item.output) ? item.output.content : item.output
  const text = item.tools === undefined ? textsOf(output).join("\n") : JSON.stringify(item.tools)
  // Until about 0.50 a shell's output came as JSON, with the exit code beside it.
  const wrapped = object(/^\{"(output|agent_id)":/.test(text) ? parseJson(text) : undefined)
  const exitCode = number(object(wrapped.metadata).exit_code)
  const subagent = call.name === "spawn_agent" ? string(wrapped.agent_id) : undefined
  return {
    ...call,
    result: exitCode === undefined ? text : (string(wrapped.output) ?? text),
    ...((exitCode || FAILED.test(text)) && { isError: true }),
    ...(REFUSED.test(text) && { isError: true, denied: true }),
    ...(subagent && { subagent }),
  }
}

/** What a person answered to `request_user_input`. */
const answersIn = (output: unknown): string | undefined => {
  if (!string(output)?.startsWith('{"answers":')) return undefined
  const answers = Object.values(object(object(parseJson(String(output))).answers))
  return answers.flatMap((answer) => textsOf(object(answer).answers)).join("\n")
}

export const outputEntry = (item: JsonObject): Entry => ({
  kind: "outcome",
  typed: answersIn(item.output),
  callId: string(item.call_id) ?? "",
  done: true,
  update: (call) => withOutput(call, item),
})

/** Of an item's id: it is something that a script did in code mode, and no call of the model's. */
export const isScriptStep = (id: unknown): boolean => string(id)?.startsWith("exec-") === true

/** What a finished item did, in a line. */
const commandOf = (item: JsonObject): string | undefined => {
  const words = array(item.command).map(String)
  if (item.type === "CommandExecution") return /^-l?c$/.test(words[1] ?? "") ? words[2] : words.join(" ")
  if (item.type === "FileChange") return ["apply_patch", ...Object.keys(object(item.changes))].join(" ")
  if (item.type !== "McpToolCall") return undefined
  return `mcp__${String(item.server)}__${String(item.tool)} ${JSON.stringify(item.arguments ?? {})}`
}

/**
 * What an `item_completed` event adds to a call. In code mode the call is a script, and only these events, with ids
 * of their own, tell which commands it really ran.
 */
export const completionEntries = (item: JsonObject): ReadonlyArray<Entry> => {
  const inScript = isScriptStep(item.id)
  const command = inScript ? commandOf(item) : undefined
  const subagent =
    item.tool === "spawn_agent" ? string(array(item.receiver_thread_ids)[0]) : string(item.agent_thread_id)
  const failed = item.status === "failed" || item.status === "declined"
  if (command === undefined && subagent === undefined && !failed) return []
  const update = (call: ToolCall): ToolCall => {
    const { commands, ...input } = object(call.input)
    return {
      ...call,
      ...(command !== undefined && { input: { commands: [...array(commands), command], ...input } }),
      ...(subagent && { subagent }),
      ...(failed && { isError: true }),
      ...(item.status === "declined" && { denied: true }),
    }
  }
  return [{ kind: "outcome", callId: inScript ? undefined : (string(item.id) ?? ""), update }]
}
