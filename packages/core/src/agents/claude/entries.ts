import type { ToolCall } from "@muster/contracts"
import type { Entry, Parser, TranscriptFile } from "../AgentHistory.ts"
import { array, type JsonObject, object, string } from "../json.ts"
import { tagged, textsOf } from "../text.ts"
import { authorOf, promptOf, typedText } from "./prompts.ts"
import { inlineCallId, subagentRef } from "./transcripts.ts"

const NOTHING: ReadonlyArray<Entry> = []

const notice = (text: string): ReadonlyArray<Entry> => [{ kind: "notice", text }]

const typedNotice = (text: string): ReadonlyArray<Entry> => [{ kind: "notice", text, typed: true }]

const commandNotice = (text: string): ReadonlyArray<Entry> => {
  const name = tagged(text, "command-name") ?? `/${tagged(text, "command-message") ?? ""}`
  return typedNotice(`${name} ${tagged(text, "command-args") ?? ""}`.trim())
}

const subagentOf = (record: JsonObject, call: ToolCall): string | undefined => {
  const { agentId, totalToolUseCount } = object(record.toolUseResult)
  // 1.0 reports a subagent's totals, but no id.
  const id = string(agentId) ?? (totalToolUseCount === undefined ? undefined : call.id)
  const session = string(record.sessionId)
  return id && session && subagentRef(id, session)
}

const REFUSAL = /^The user doesn't want to proceed with this tool use\..*?the user said:\s*([^]*)/

/** The answers to a question, or the words that came with a refusal. */
const typedIn = ({ toolUseResult }: JsonObject, block: JsonObject): string | undefined => {
  if (block.is_error === true) return REFUSAL.exec(textsOf(block.content).join("\n"))?.[1]
  const { answers, questions } = object(toolUseResult)
  return questions === undefined ? undefined : textsOf(Object.values(object(answers))).join("\n")
}

const DENIAL =
  /^(The user doesn't want to proceed with this tool use|Permission (to use|for this)\b.* denied|Claude requested permissions)/s

/** By a person, by a rule, or for want of anyone to ask. Claude Code 2.1 calls an interrupt a rejection too. */
const isDenied = ({ toolDenialKind, toolCallEnded }: JsonObject, block: JsonObject): boolean =>
  block.is_error === true &&
  toolCallEnded !== "stopped_during_run" &&
  (toolDenialKind !== undefined || DENIAL.test(textsOf(block.content).join("\n")))

const resultEntry = (record: JsonObject, block: JsonObject): Entry => ({
  kind: "outcome",
  typed: typedIn(record, block),
  callId: string(block.tool_use_id) ?? "",
  done: true,
  update: (call) => ({
    id: call.id,
    name: call.name,
    input: call.input,
    result: string(block.content) ?? textsOf(block.content).join("\n"),
    isError: block.is_error === true || undefined,
    denied: isDenied(record, block) || undefined,
    subagent: subagentOf(record, call),
  }),
})

/** A fork's task follows the rules that every fork is given. */
const FORK_RULES = /^<fork-boilerplate>[^]*?<\/fork-boilerplate>\s*(Your directive: )?/

/** Results, and what shares their record: a fork's task, or what a person added to an approval. */
const resultEntries = (record: JsonObject, blocks: ReadonlyArray<JsonObject>): ReadonlyArray<Entry> => {
  const results = blocks.filter(({ type }) => type === "tool_result").map((block) => resultEntry(record, block))
  const text = typedText(blocks.filter(({ type }) => type === "text"))
  if (text === "") return results
  if (FORK_RULES.test(text)) return [...results, { kind: "user", text: text.replace(FORK_RULES, "") }]
  return [...results, ...typedNotice(text)]
}

const userEntries = (record: JsonObject): ReadonlyArray<Entry> => {
  const { content } = object(record.message)
  switch (authorOf(record)) {
    case "tool":
      return resultEntries(record, array(content).map(object))
    case "human":
    case "parent":
      return [{ kind: "user", text: typedText(content) }]
    case "interrupt":
      return notice(typedText(content))
    case "command":
      return commandNotice(typedText(content))
    case "shell":
      return typedNotice(`! ${tagged(typedText(content), "bash-input") ?? ""}`)
    case "compaction":
      return notice(`Conversation compacted.\n\n${typedText(content)}`)
    case "injected":
    case "machine":
      return NOTHING
  }
}

const blockEntries = (record: JsonObject, key: string, value: unknown): ReadonlyArray<Entry> => {
  const block = object(value)
  const text = string(value) ?? string(block.text)
  if (text) return [{ kind: "reply", key, text }]
  const thinking = string(block.thinking)
  if (thinking) return [{ kind: "reply", key, thinking }]
  // Tools that run on the API's side have their own kinds of block, and their results come within the response.
  const type = string(block.type) ?? ""
  if (type.endsWith("tool_result")) return [resultEntry(record, block)]
  if (!type.endsWith("tool_use")) return NOTHING
  const call = { id: string(block.id) ?? "", name: string(block.name) ?? "unknown", input: block.input ?? {} }
  return [{ kind: "reply", key, call }]
}

const assistantEntries = (record: JsonObject): ReadonlyArray<Entry> => {
  const { id, model, content } = object(record.message)
  if (record.isApiErrorMessage === true || model === "<synthetic>") {
    const text = textsOf(content).join("\n")
    return text === "" ? NOTHING : notice(text)
  }
  const key = string(id)
  const blocks = typeof content === "string" ? [content] : array(content)
  const found: Array<Entry> = key === undefined ? [{ kind: "end" }] : []
  for (const block of blocks) found.push(...blockEntries(record, key ?? "", block))
  return found
}

const entries = (record: JsonObject): ReadonlyArray<Entry> => {
  if (record.type === "assistant") return assistantEntries(record)
  if (record.type === "user") return userEntries(record)
  if (record.type === "attachment") {
    const text = promptOf(record)
    return text === undefined ? NOTHING : [{ kind: "user", text }]
  }
  const content = record.type === "system" && record.subtype === "local_command" ? string(record.content) : undefined
  return content?.startsWith("<command-") ? commandNotice(content) : NOTHING
}

/** 1.0: the subagent's records are those that descend from a sidechain's root holding the call's prompt. */
const inlineParser = (callId: string): Parser => {
  const members = new Set<unknown>()
  let prompt: unknown
  return {
    stateful: true,
    entries: (record) => {
      const { content } = object(record.message)
      if (record.isSidechain !== true) {
        prompt ??= object(object(array(content).find((block) => object(block).id === callId)).input).prompt
        return NOTHING
      }
      const isRoot = members.size === 0 && textsOf(content).join("\n") === prompt
      if (!isRoot && !members.has(record.parentUuid)) return NOTHING
      members.add(record.uuid)
      return entries(record)
    },
  }
}

export const parser = (file: TranscriptFile): Parser => {
  const callId = inlineCallId(file)
  if (callId !== undefined) return inlineParser(callId)
  return { entries: (record) => (record.isSidechain === true && file.parent === undefined ? NOTHING : entries(record)) }
}
