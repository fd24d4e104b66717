import { containing } from "../../system/bytes.ts"
import type { Meter } from "../AgentHistory.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import type { Acp, Sent } from "./messages.ts"

/**
 * The tokens that the answer to a prompt names for its turn, as records for muster's transcript. Only Gemini CLI 0.72
 * says whose they were, and its cached tokens and thoughts go to the model that was given the most.
 */
export const usageRecords = ({
  usage,
  _meta,
}: Sent<Acp.PromptResponse & { readonly usage: unknown }>): ReadonlyArray<JsonObject> => {
  const count = (name: string): number => number(object(usage)[`${name}Tokens`]) ?? 0
  const [cacheRead, cacheWrite] = [count("cachedRead"), count("cachedWrite")]
  // Whether the input includes what was cached shows only in the total.
  const cached = count("total") === count("input") + count("output") ? cacheRead + cacheWrite : 0
  const [main, ...others] = array(object(object(_meta).quota).model_usage)
    .map(object)
    .map(({ model, token_count }) => ({
      model,
      input: number(object(token_count).input_tokens) ?? 0,
      output: number(object(token_count).output_tokens) ?? 0,
    }))
    .sort((a, b) => b.input - a.input)
  const input = Math.max(0, (main?.input ?? count("input")) - cached)
  const output = (main?.output ?? count("output")) + count("thought")
  const all = [{ ...main, input, output, cacheRead, cacheWrite }, ...others]
  return input + output + cacheRead + cacheWrite === 0 ? [] : all.map((counts) => ({ type: "usage", ...counts }))
}

const WANTED = ["session", "context", "usage"].map((type) => containing(`"type":"${type}"`, 20))

/** Where an agent says what its session has cost, that stands for all of its tokens, which then go by the agent's name. */
export const acpMeter = (agent: string): Meter => ({
  only: (line) => WANTED.some((holds) => holds(line)),
  read: (record, memory) => {
    const { type, session, timestamp, cost } = record
    if (type === "session") memory.session = `${agent} ${String(session)} ${String(timestamp)}`
    const { amount, currency }: Sent<Acp.Cost> = object(cost)
    const usd = currency === "USD" ? number(amount) : undefined
    if (usd) {
      memory.model = agent
      return [{ kind: "cost", key: memory.session ?? "", model: agent, usd }]
    }
    if (type !== "usage") return []
    return [
      {
        kind: "response",
        key: `${memory.session} ${JSON.stringify(record)}`,
        model: memory.model ?? string(record.model) ?? agent,
        input: number(record.input) ?? 0,
        output: number(record.output) ?? 0,
        cacheWrite: number(record.cacheWrite) ?? 0,
        cacheRead: number(record.cacheRead) ?? 0,
      },
    ]
  },
})
