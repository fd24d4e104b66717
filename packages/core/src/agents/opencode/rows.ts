import { isoTime } from "../../time.ts"
import { type JsonObject, number, object, string } from "../json.ts"

/**
 * A session's rows as a transcript. OpenCode changes its rows in place, so a line is written only for what can no
 * longer change, and nothing is written past what still can: the transcript only ever grows at its end.
 */

export interface MessageRow {
  readonly id: string
  readonly info: JsonObject
  readonly parts: ReadonlyArray<JsonObject>
}

/** OpenCode 1.19 stops at these refusals. One that comes with a reason lets the model go on. */
const STOPS = /^The user (rejected permission to use this specific tool call\.|dismissed this question)$/

const timestamp = (ms: unknown): string | undefined => {
  const time = number(ms) ?? 0
  return time > 0 && time < 2 ** 52 ? isoTime(time) : undefined
}

export const firstRecord = (session: JsonObject): JsonObject => ({
  type: "opencode.session",
  timestamp: timestamp(session.began),
  id: session.id,
})

const ofUser = ({ info, parts }: MessageRow): ReadonlyArray<JsonObject> =>
  parts
    .filter(({ type, synthetic }) => type === "text" && synthetic !== true)
    .map(({ text }) => ({ type: "prompt", timestamp: timestamp(object(info.time).created), text }))

const isSettled = ({ type, time, state }: JsonObject): boolean =>
  type === "tool" ? object(state).status !== "pending" : time === undefined || object(time).end !== undefined

const ofPart = ({ id: message, info }: MessageRow, part: JsonObject): ReadonlyArray<JsonObject> => {
  const { type, text, callID: id, tool } = part
  const at = { timestamp: timestamp(object(part.time).start ?? object(info.time).created), message }
  if (type === "tool") return [{ type: "call", ...at, id, tool, input: object(part.state).input }]
  if (!text || (type !== "text" && type !== "reasoning")) return []
  return [{ type: info.summary === true && type === "text" ? "summary" : type, ...at, text }]
}

const resultOf = ({ callID: id, tool, state }: JsonObject): JsonObject => {
  const { output, error, metadata, time } = object(state)
  const subagent = tool === "task" ? object(metadata).sessionId : undefined
  return { type: "result", timestamp: timestamp(object(time).end), id, tool, output, error, subagent }
}

/** How the turn ends with this response. Undefined if it goes on. After `refused`, that depends on a setting. */
const outcomeOf = (
  { finish, error, summary, time }: JsonObject,
  tools: ReadonlyArray<JsonObject>,
): string | undefined => {
  const states = tools.map(({ state }) => object(state))
  if (object(time).completed === undefined || object(error).name === "MessageAbortedError") return "interrupted"
  if (error !== undefined || finish === "error") return "failed"
  if (states.some((state) => STOPS.test(string(state.error) ?? ""))) return "refused"
  // No finish: a person's own shell command. Or else an abort between retries, or an overflow after which it compacts and
  // goes on: only its server can tell which.
  if (finish === undefined) return states.some(({ status }) => status === "completed") ? "completed" : "unexplained"
  return summary === true || tools.length > 0 || finish === "tool-calls" || finish === "unknown"
    ? undefined
    : "completed"
}

const ofAssistant = (row: MessageRow, isLast: boolean, next: MessageRow | undefined): ReadonlyArray<JsonObject> => {
  const { id: message, info, parts } = row
  const { created, completed } = object(info.time)
  const unsettled = completed === undefined ? parts.findIndex((part) => !isSettled(part)) : -1
  const settled = (unsettled === -1 ? parts : parts.slice(0, unsettled)).flatMap((part) => ofPart(row, part))
  if (completed === undefined && isLast) return settled
  const tools = parts.filter(({ type }) => type === "tool")
  const { name, data } = object(info.error)
  return [
    ...settled,
    ...tools.map(resultOf).filter(({ output, error }) => (output ?? error) !== undefined),
    {
      type: "response",
      timestamp: timestamp(completed ?? created),
      message,
      model: info.modelID,
      tokens: info.tokens,
      cost: info.cost,
      outcome: outcomeOf(info, tools),
      // A prompt came while it ran, and is answered next. One digit: the line's length must not depend on a later row.
      joined: Number(next?.info.role === "user" && Number(object(next.info.time).created) < Number(completed)),
      error: object(data).message ?? name,
      status: object(data).statusCode,
      name:
        object(data).message === undefined || name === "APIError" || name === "MessageAbortedError" ? undefined : name,
    },
  ]
}

/** A response that was never completed is known to be dead once another follows it. */
export const recordsOf = (messages: ReadonlyArray<MessageRow>): ReadonlyArray<JsonObject> => {
  const last = messages.findLastIndex(({ info }) => info.role === "assistant")
  const isRunning = last !== -1 && object(messages[last]?.info.time).completed === undefined
  return (isRunning ? messages.slice(0, last + 1) : messages).flatMap((row, at) =>
    row.info.role === "assistant" ? ofAssistant(row, at === last, messages[at + 1]) : ofUser(row),
  )
}
