import { expect, it } from "vitest"
import { makeTally } from "./tally.ts"

const line = (id: string, caller: string, event: object) => ({
  instance: id.split("_")[0],
  instance_id: id,
  calling_instance: caller.split("_")[0],
  calling_instance_id: caller,
  event,
})

it("a log of the gem's, which holds each result twice, is counted once and ordered as a tree", () => {
  const tally = makeTally()
  const result = { type: "result", cost_usd: 0.25, duration_ms: 100 }
  for (const [id, caller] of [
    ["a_1", "lead_1"],
    ["b_1", "lead_1"],
    ["c_1", "a_1"],
    ["a_1", "lead_1"],
  ] as const) {
    for (const event of [{ type: "request" }, { type: "assistant" }, result, result]) tally.add(line(id, caller, event))
  }
  tally.add({ instance: "lead", instance_id: "main", event: { type: "assistant" } })
  expect(tally.tree()).toMatchObject([
    { instanceId: "lead_1", depth: 0, costUsd: null },
    { instanceId: "a_1", depth: 1, calls: 2, costUsd: 0.5, durationMs: 200 },
    { instanceId: "c_1", depth: 2, calls: 1, costUsd: 0.25 },
    { instanceId: "b_1", depth: 1, calls: 1, costUsd: 0.25 },
  ])
})

it("a task that is still running counts until now", () => {
  const tally = makeTally(Date.parse("2026-01-01T09:00:05Z"))
  tally.add({ ...line("a_1", "lead_1", { type: "request" }), timestamp: "2026-01-01T09:00:00Z" })
  expect(tally.tree()[1]).toMatchObject({ calls: 1, durationMs: 5000 })
})
