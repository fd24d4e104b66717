import { containing } from "../../system/bytes.ts"
import type { Meter } from "../AgentHistory.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import type { Acp, Sent } from "./messages.ts"

const isModel = (name: unknown): name is string => typeof name === "string" && !/^(auto|default)/.test(name)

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
  const rest = count("total") - count("input") - count("output")
  const cached = rest === 0 || rest === count("thought") ? cacheRead + cacheWrite : 0
  const byModel = array(object(object(_meta).quota).model_usage).map(object)
  // It names the model that `auto` chose for the turn's first response alone.
  const chosen = byModel.map(({ model }) => model).find(isModel)
  const [main, ...others] = byModel
    .map(({ model, token_count }) => ({
      model: isModel(model) ? model : chosen,
      input: number(object(token_count).input_tokens) ?? 0,
      output: number(object(token_count).output_tokens) ?? 0,
    }))
    .sort((a, b) => b.input - a.input)
  const input = Math.max(0, (main?.input ?? count("input")) - cached)
  const output = (main?.output ?? count("output")) + count("thought")
  const all = [{ ...main, input, output, cacheRead, cacheWrite }, ...others]
  return input + output + cacheRead + cacheWrite === 0 ? [] : all.map((counts) => ({ type: "usage", ...counts }))
}

const WANTED = ["session", "prompt", "context", "usage", "end"].map((type) => containing(`"type":"${type}"`, 20))

/**
 * In mid-turn, ACP tells only how full the context is after each response. Those sizes stand in for a turn's tokens
 * until they are reported, which for a turn that was cut short is never.
 */
const follow = (record: JsonObject, memory: Record<string, string>): void => {
  const add = (name: string, tokens: unknown): void => {
    memory[name] = String(Number(memory[name] ?? 0) + (Number(tokens) || 0))
  }
  const { type, used, model, text, outcome } = record
  if (type === "prompt") {
    add("earlier", memory.turn)
    memory.turn = "0"
    memory.prompt = string(text)?.startsWith("/") ? "command" : "text"
  }
  if (type === "context") add("turn", used)
  if (type === "usage") memory.turn = "0"
  if (type === "usage" || type === "context") memory.heard = "use"
  if (type === "end" && outcome === "completed" && memory.prompt === "text") memory.heard ??= "nothing"
  if (isModel(model)) memory.model = model
}

/** Where an agent says what its session has cost, that stands for all of its tokens, which then go by the agent's name. */
export const acpMeter = (agent: string, isDoubtful: boolean): Meter => ({
  isDoubtful,
  only: (line) => WANTED.some((holds) => holds(line)),
  read: (record, memory) => {
    const { type, session, timestamp, cost } = record
    follow(record, memory)
    if (type === "session") memory.session = `${agent} ${String(session)} ${String(timestamp)}`
    const { amount, currency }: Sent<Acp.Cost> = object(cost)
    const usd = currency === "USD" ? number(amount) : undefined
    if (usd) {
      memory.payer = agent
      return [{ kind: "cost", key: memory.session ?? "", model: agent, usd }]
    }
    if (type !== "usage") return []
    return [
      {
        kind: "response",
        key: `${memory.session} ${JSON.stringify(record)}`,
        model: memory.payer ?? memory.model ?? agent,
        input: number(record.input) ?? 0,
        output: number(record.output) ?? 0,
        cacheWrite: number(record.cacheWrite) ?? 0,
        cacheRead: number(record.cacheRead) ?? 0,
      },
    ]
  },
  uncharged: ({ earlier = 0, turn = 0, payer, model = agent, heard }) => ({
    tokens: Number(earlier) + Number(turn),
    model: payer ?? model,
    isSilent: heard === "nothing",
  }),
})
