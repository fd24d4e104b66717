import type { JsonObject } from "../json.ts"

/**
 * Picks what counting needs from the two ends of a response's line, without parsing its content. Each pattern holds on to
 * its end of the line, so nothing nested can fit it. A line of any other shape is left to the parser.
 */

const PLAIN = String.raw`"(?!costUSD)\w+":(?:"[^"\\]*"|\w+)`
const NAMED = String.raw`"(id|model)":"([^"\\]+)",`
const OPENING = new RegExp(
  String.raw`^\{"parentUuid":[^,]*,(?:${PLAIN},)*"message":\{${NAMED}(?:"type":"message","role":"assistant",)?${NAMED}`,
)
/** One iteration of the plain kind adds nothing to the response's own counts. */
const ITERATION = String.raw`\{(?:"\w+":(?:\d+|\{[^{}]*\}),)*"type":"message"\}`
const FLAT = String.raw`,"(?!cache_creation"|speed":"(?!standard"))\w+":(?:"[^"\\]*"|\w+|\{[^{}]*\}|\[(?:${ITERATION})?\])`
const WRITES = String.raw`(?:,"cache_creation":\{(?:"ephemeral_5m_input_tokens":\d+,)?"ephemeral_1h_input_tokens":(\d+)[^{}]*\})?`
const CLOSING = new RegExp(
  String.raw`"usage":\{"input_tokens":(\d+),"cache_creation_input_tokens":(\d+),"cache_read_input_tokens":(\d+)${WRITES}` +
    String.raw`,"output_tokens":(\d+)(?:${FLAT})*${WRITES}(?:${FLAT})*\}(?:,${PLAIN})*\}` +
    String.raw`(?:,${PLAIN})*?,"type":"assistant","uuid":"[^"]*","timestamp":"([^"]*)"(?:,${PLAIN})*\}$`,
  "y",
)
const decoder = new TextDecoder()

export const briefResponse = (line: Uint8Array): JsonObject | undefined => {
  const text = decoder.decode(line)
  const names = OPENING.exec(text)
  if (names === null) return undefined
  CLOSING.lastIndex = text.lastIndexOf('usage":{"input_tokens"') - 1
  const counts = CLOSING.exec(text)
  // A torn line can have a whole one after it.
  if (counts === null || text.includes("Uuid", 12)) return undefined
  const usage = {
    input_tokens: Number(counts[1]),
    cache_creation_input_tokens: Number(counts[2]),
    cache_read_input_tokens: Number(counts[3]),
    output_tokens: Number(counts[5]),
    cache_creation: { ephemeral_1h_input_tokens: Number(counts[4] ?? counts[6] ?? 0) },
  }
  const [id, model] = names[1] === "id" ? [names[2], names[4]] : [names[4], names[2]]
  return { type: "assistant", timestamp: counts[7], message: { id, model, usage } }
}
