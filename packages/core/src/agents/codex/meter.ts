import { containing } from "../../system/bytes.ts"
import type { Meter, Spend } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"

/** A record's type, and an event's, comes within this many bytes of the line's start. */
const TYPE_BYTES = 140
/** Counts are short records, so most of a long line needs no look. */
const COUNT_BYTES = 1024
const isItem = containing('"type":"response_item","payload"', TYPE_BYTES)
const isCount = containing('"total_token_usage"', COUNT_BYTES)
const CONTEXTS = ["turn_context", "session_meta", "thread_settings_applied"].map((type) =>
  containing(`"${type}"`, TYPE_BYTES),
)

/**
 * Events repeat, so the last request counts only when the running total has changed. A fork's copy of its parent's
 * history has new times but the same turns and totals, which makes those the key.
 */
const spendOf = (info: JsonObject, memory: Record<string, string>): ReadonlyArray<Spend> => {
  if (!info.total_token_usage) return []
  const sofar = object(info.total_token_usage)
  const total = `${sofar.input_tokens} ${sofar.cached_input_tokens} ${sofar.output_tokens} ${sofar.total_tokens}`
  if (total === memory.total) return []
  memory.total = total
  const last = object(info.last_token_usage)
  const cacheRead = number(last.cached_input_tokens) ?? 0
  const cacheWrite = number(last.cache_write_input_tokens) ?? 0
  const spend: Spend = {
    kind: "response",
    key: `${memory.scope} ${total}`,
    model: memory.model,
    tier: memory.tier,
    // Codex counts cached tokens as part of the input, and reasoning as part of the output.
    input: Math.max(0, (number(last.input_tokens) ?? 0) - cacheRead - cacheWrite),
    output: number(last.output_tokens) ?? 0,
    cacheWrite,
    cacheRead,
  }
  return [spend]
}

const TOKENS = String.raw`\{"input_tokens":(\d+),"cached_input_tokens":(\d+),(?:"cache_write_input_tokens":(\d+),)?"output_tokens":(\d+),"reasoning_output_tokens":\d+,"total_tokens":(\d+)\}`
const TOKEN_COUNT = new RegExp(
  String.raw`^\{"timestamp":"([^"]+)",(?:"ordinal":(\d+),)?"type":"event_msg","payload":\{"type":"token_count",` +
    `"info":\\{"total_token_usage":${TOKENS},"last_token_usage":${TOKENS}`,
)
const decoder = new TextDecoder()

/** The usual event, in less than half the time that parsing it takes. */
const brief = (line: Uint8Array): JsonObject | undefined => {
  const found = line.length < 2 * COUNT_BYTES ? TOKEN_COUNT.exec(decoder.decode(line)) : null
  if (found === null) return undefined
  // The totals only make a key, so they stay text.
  const total_token_usage = {
    input_tokens: found[3],
    cached_input_tokens: found[4],
    output_tokens: found[6],
    total_tokens: found[7],
  }
  const last_token_usage = {
    input_tokens: Number(found[8]),
    cached_input_tokens: Number(found[9]),
    cache_write_input_tokens: Number(found[10] ?? 0),
    output_tokens: Number(found[11]),
  }
  const payload = { info: { total_token_usage, last_token_usage } }
  return { type: "event_msg", timestamp: found[1], ordinal: found[2] && Number(found[2]), payload }
}

const tierOf = ({ service_tier }: JsonObject): string => string(service_tier)?.replace(/^(default|auto)$/, "") ?? ""

/** What a record other than a count says of the counts that follow. */
const noteContext = (type: unknown, payload: JsonObject, memory: Record<string, string>): void => {
  const { id, turn_id, model, source, thread_settings, subagent_history_start_ordinal: ownFrom } = payload
  if (typeof ownFrom === "number") memory.ownFrom ??= String(ownFrom)
  const spawner = string(object(object(object(source).subagent).thread_spawn).parent_thread_id)
  if (spawner !== undefined) memory.spawner = spawner
  // Before turns had ids, the innermost copied `session_meta` is what a fork shares with its parent.
  const scope = type === "turn_context" ? string(turn_id) : type === "session_meta" ? string(id) : undefined
  if (scope !== undefined) memory.scope = scope
  if (type === "turn_context" && typeof model === "string") memory.model = model
  if (thread_settings !== undefined) memory.tier = tierOf(object(thread_settings))
}

export const meter: Meter = {
  only: (line) => !isItem(line) && (isCount(line) || CONTEXTS.some((holds) => holds(line))),
  brief,
  read: ({ type, payload, ordinal }, memory) => {
    const info = type === "event_msg" ? object(payload).info : undefined
    if (info === undefined) {
      noteContext(type, object(payload), memory)
      return []
    }
    const spends = spendOf(object(info), memory)
    // A subagent's copy of its parent's history may lack the turns, and with them the key and the model.
    const isBeforeTurns = memory.spawner !== undefined && memory.model === undefined
    return isBeforeTurns || (number(ordinal) ?? Infinity) < Number(memory.ownFrom ?? 0) ? [] : spends
  },
}
