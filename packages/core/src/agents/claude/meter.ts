import { containing } from "../../system/bytes.ts"
import type { Meter, RunningCost, Spend } from "../AgentHistory.ts"
import { array, type JsonObject, number, object, string } from "../json.ts"
import { briefResponse } from "./brief.ts"

const hasUsage = containing('"output_tokens"')
/** Tools' results are most of the bytes. This early in a line, it can only be the record's own type. */
const isUser = containing('"type":"user","message":{', 200)
const isCost = containing('"cost-state"', 100)

const spend = (key: string, model: string | undefined, usage: JsonObject, usd?: number): Spend => ({
  kind: "response",
  key,
  model,
  tier: usage.speed === "standard" ? undefined : string(usage.speed),
  input: number(usage.input_tokens) ?? 0,
  output: number(usage.output_tokens) ?? 0,
  cacheWrite: number(usage.cache_creation_input_tokens) ?? 0,
  cacheRead: number(usage.cache_read_input_tokens) ?? 0,
  lasting: number(object(usage.cache_creation).ephemeral_1h_input_tokens),
  usd,
})

/** The iterations that a response's own counts leave out. */
const BESIDE: ReadonlyArray<unknown> = ["advisor_message", "compaction"]

/** Each block of a response is a line that repeats its id and usage. `requestId` can differ on a copy: it is no key. */
const spendOf = (record: JsonObject): ReadonlyArray<Spend> => {
  const message = object(record.message)
  const usage = object(message.usage)
  const key = string(message.id) ?? string(record.uuid)
  if (key === undefined || message.usage === undefined) return []
  const model = string(message.model)
  // Early versions priced each response.
  const spends = [spend(key, model, usage, number(record.costUSD))]
  array(usage.iterations).forEach((value, at) => {
    const iteration = object(value)
    if (BESIDE.includes(iteration.type)) spends.push(spend(`${key} ${at}`, string(iteration.model) ?? model, iteration))
  })
  return spends
}

/** Written at exit (2.1.358). Resumes and forks inherit both the amounts and `startTime`. */
const costsOf = (record: JsonObject): ReadonlyArray<RunningCost> =>
  Object.entries(object(record.modelUsage)).map(([model, usage]) => ({
    kind: "cost",
    key: `${String(record.startTime ?? record.sessionId)} ${model}`,
    // Responses name the model without a variant such as `[1m]`.
    model: model.replace(/\[.*\]$/, ""),
    usd: number(object(usage).costUSD) ?? 0,
    tokens: {
      input: number(object(usage).inputTokens) ?? 0,
      output: number(object(usage).outputTokens) ?? 0,
      cacheWrite: number(object(usage).cacheCreationInputTokens) ?? 0,
      cacheRead: number(object(usage).cacheReadInputTokens) ?? 0,
    },
  }))

export const meter: Meter = {
  only: (line) => !isUser(line) && (hasUsage(line) || isCost(line)),
  brief: briefResponse,
  read: (record) =>
    record.type === "assistant" ? spendOf(record) : record.type === "cost-state" ? costsOf(record) : [],
}
