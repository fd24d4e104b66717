import { expect, it } from "vitest"
import { meter as claude } from "./claude/meter.ts"
import { meter as codex } from "./codex/meter.ts"

const bytes = (text: string) => new TextEncoder().encode(text)
const counts = { input_tokens: 1, cache_creation_input_tokens: 20, cache_read_input_tokens: 300, output_tokens: 4 }
const usage = { ...counts, service_tier: "standard", cache_creation: { ephemeral_1h_input_tokens: 5 } }
const response = (input: unknown, more = {}) => ({
  parentUuid: null,
  message: { model: "opus", id: "m1", content: [{ type: "tool_use", id: "t1", input }], usage: { ...usage, ...more } },
  type: "assistant",
  uuid: "u1",
  timestamp: "2026-03-01T12:00:00Z",
})
const tokens = (n: number) => ({
  input_tokens: 9 * n,
  cached_input_tokens: 2 * n,
  cache_write_input_tokens: n,
  output_tokens: 3 * n,
  reasoning_output_tokens: n,
  total_tokens: 12 * n,
})
const info = { total_token_usage: tokens(5), last_token_usage: tokens(1) }

it.each([
  [claude, response({ usage: { ...usage, output_tokens: 999 }, command: JSON.stringify(usage) })],
  [claude, response({}, { iterations: [{ ...counts, type: "message" }], speed: "standard" })],
  [codex, { timestamp: "2026-03-01T12:00:00Z", ordinal: 7, type: "event_msg", payload: { type: "token_count", info } }],
])("a line is counted without parsing as it is with, whatever it quotes (%#)", (meter, record) => {
  const picked = meter.brief!(bytes(JSON.stringify(record)))!
  expect([picked.timestamp, meter.read(picked, {})]).toEqual([record.timestamp, meter.read(record, {})])
})

it("a line on which that could be wrong is left to the parser", () => {
  const whole = JSON.stringify(response({}))
  const unusual = [
    response({}, { iterations: [{ ...counts, type: "advisor_message" }] }),
    response({}, { speed: "fast" }),
    { ...response({}), costUSD: 1 },
    { ...response({}), inputs: response({}).message },
    { parentUuid: null, type: "progress", data: response({}) },
  ].map((record) => JSON.stringify(record))
  for (const line of [...unusual, whole.slice(0, -5), whole.slice(0, 80) + whole]) {
    expect(claude.brief!(bytes(line))).toBeUndefined()
  }
})
