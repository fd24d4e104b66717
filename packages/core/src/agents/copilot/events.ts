import { containing } from "../../system/bytes.ts"
import { array, type JsonObject, object, string } from "../json.ts"
import type { PendingCall } from "../abilities.ts"

/** Copilot CLI's record of a session: `session-state/ID/events.jsonl`, a line `{type, data, timestamp}` for each event. */

export const copilotHome = { variable: "COPILOT_HOME", fallback: "~/.copilot" }

export const folderOf = (home: string, sessionId: string): string => `${home}/session-state/${sessionId}`

/** A line starts with its type, so most are ruled out without being parsed. */
export const ofType = (...starts: ReadonlyArray<string>): ((line: Uint8Array) => boolean) => {
  const tests = starts.map((start) => containing(`"type":"${start}`, 64))
  return (line) => tests.some((test) => test(line))
}

/** Subagents write to their session's file. */
export const isSubagents = ({ agentId, data }: JsonObject): boolean =>
  agentId !== undefined || object(data).parentToolCallId !== undefined

/** An invisible first character, which keeps a message from being read as a command. */
export const AS_TEXT = "\u200b"

/** What a person sent. Skills, schedules and autopilot send messages too. */
export const promptOf = (event: JsonObject): string | undefined => {
  const { content, source = "user", isAutopilotContinuation } = object(event.data)
  if (event.type !== "user.message" || isSubagents(event) || source !== "user" || isAutopilotContinuation)
    return undefined
  const text = string(content)
  return text?.startsWith(AS_TEXT) ? text.slice(AS_TEXT.length) : text
}

/** Of a `tool.execution_complete`: by a person, or for want of anyone to ask. */
export const isDenied = ({ error }: JsonObject): boolean => /^(rejected|denied)$/.test(String(object(error).code))

export const callsOf = ({ toolRequests }: JsonObject): ReadonlyArray<PendingCall> =>
  array(toolRequests)
    .map(object)
    .map((call) => ({ id: String(call.toolCallId), tool: String(call.name), input: call.arguments ?? {} }))

/** Copilot CLI 1.0 reports a refusal as an answer of the model's, in these words. */
export const FILTERED = "The model returned no content because the response was blocked by content filtering."
