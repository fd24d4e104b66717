import type { Entry, Head, Parser, TranscriptFile } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { tagged, textsOf } from "../text.ts"
import { callEntry, completionEntries, GATHERING, outputEntry } from "./calls.ts"
import { isSummary, promptOf } from "./prompts.ts"

const NOTHING: ReadonlyArray<Entry> = []
const END: Entry = { kind: "end" }

const notice = (text: string): ReadonlyArray<Entry> => [END, { kind: "notice", text }]

const messageEntries = (item: JsonObject): ReadonlyArray<Entry> => {
  const text = textsOf(item.content).join("\n")
  if (item.role === "assistant") return text === "" ? NOTHING : [{ kind: "reply", key: GATHERING, text }, END]
  // A shell escape has no event of its own.
  const isShell = item.role === "user" && text.startsWith("<user_shell_command>")
  return isShell ? [END, { kind: "notice", text: `! ${tagged(text, "command")?.trim() ?? ""}`, typed: true }] : NOTHING
}

const itemEntries = (item: JsonObject): ReadonlyArray<Entry> => {
  const type = string(item.type) ?? ""
  if (type === "message") return messageEntries(item)
  if (type.endsWith("_call")) return [callEntry(item, type)]
  if (type.endsWith("_output")) return [outputEntry(item)]
  // What one agent tells another, such as a subagent's task.
  if (type === "agent_message") return notice(textsOf(item.content).join("\n"))
  const thinking = type === "reasoning" ? textsOf(item.summary).join("\n") : ""
  return thinking === "" ? NOTHING : [{ kind: "reply", thinking }, END]
}

const eventEntries = (event: JsonObject): ReadonlyArray<Entry> => {
  switch (event.type) {
    case "item_completed":
      return completionEntries(object(event.item))
    case "task_complete": {
      const error = string(object(event.error).message)
      return error === undefined ? [END] : notice(`Error: ${error}`)
    }
    case "error":
      return notice(`Error: ${string(event.message) ?? "the turn failed."}`)
    case "turn_aborted":
      return notice(`Turn aborted (${string(event.reason) ?? "interrupted"}).`)
    case "thread_rolled_back":
      return notice(`Rolled back ${number(event.num_turns) ?? 1} turn(s).`)
    default:
      return NOTHING
  }
}

const entries = (record: JsonObject): ReadonlyArray<Entry> => {
  const text = promptOf(record)
  if (text !== undefined) return [END, { kind: "user", text }]
  if (record.type === "event_msg") return eventEntries(object(record.payload))
  if (record.type === "response_item") return isSummary(record) ? NOTHING : itemEntries(object(record.payload))
  if (record.type === "compacted")
    return notice(`Conversation compacted.\n\n${string(object(record.payload).message) ?? ""}`.trim())
  // Pre-envelope rollouts hold bare items.
  return record.payload === undefined ? itemEntries(record) : NOTHING
}

export const parser = (_file: TranscriptFile, head: Head | undefined): Parser => ({
  entries: (record) => ((number(record.ordinal) ?? Infinity) < (head?.ownFrom ?? 0) ? NOTHING : entries(record)),
})
