import { containing } from "../../system/bytes.ts"
import type { Meter, RunningCost, Spend } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"

const hasUsage = containing('"output_tokens"')
const isCost = containing('"cost-state"', 100)

/** Each block of a response is a line that repeats its id and usage. `requestId` can differ on a copy: it is no key. */
const spendOf = (record: JsonObject): ReadonlyArray<Spend> => {
  const message = object(record.message)
  const usage = object(message.usage)
  const key = string(message.id) ?? string(record.uuid)
  if (key === undefined || message.usage === undefined) return []
  const spend: Spend = {
    kind: "response",
    key,
    model: string(message.model),
    input: number(usage.input_tokens) ?? 0,
    output: number(usage.output_tokens) ?? 0,
    cacheWrite: number(usage.cache_creation_input_tokens) ?? 0,
    cacheRead: number(usage.cache_read_input_tokens) ?? 0,
    // Early versions priced each response.
    usd: number(record.costUSD),
  }
  return [spend]
}

/** Written at exit (2.1.358). Resumes and forks inherit both the amounts and `startTime`. */
const costsOf = (record: JsonObject): ReadonlyArray<RunningCost> =>
  Object.entries(object(record.modelUsage)).map(([model, usage]) => ({
    kind: "cost",
    key: `${String(record.startTime ?? record.sessionId)} ${model}`,
    // Responses name the model without a variant such as `[1m]`.
    model: model.replace(/\[.*\]$/, ""),
    usd: number(object(usage).costUSD) ?? 0,
  }))

export const meter: Meter = {
  only: (line) => hasUsage(line) || isCost(line),
  read: (record) =>
    record.type === "assistant" ? spendOf(record) : record.type === "cost-state" ? costsOf(record) : [],
}
