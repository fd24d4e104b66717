import { Effect, Queue, Stream, TestClock } from "effect"
import { describe, expect } from "vitest"
import { acpAgent } from "../agents/acp/agent.ts"
import { claude as claudeAgent } from "../agents/claude/agent.ts"
import { claude, jsonl } from "../history/fixtures/records.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { FileReader } from "../system/FileReader.ts"
import { work } from "../testing/index.ts"
import { nowIso } from "../time.ts"
import { isCountable, spentBy, usageOfWorker } from "./budget.ts"
import { agents, files, machine, test, workers } from "./fixtures/inMemory.ts"

const spent = Effect.flatMap(SessionRegistry, ({ resolve }) => Effect.flatMap(resolve("ada"), spentBy))
const refusal = Effect.map(Effect.flip(workers.send("ada", "more")), ({ message }) => message)

describe("in mid-turn", () => {
  let responses = 0
  const busy = Effect.gen(function* () {
    yield* agents.on("long", [work("1 hour")])
    const { transcriptPath } = (yield* workers.spawn({ name: "ada", prompt: "long", budget: 5 })).worker
    const append = (record, path = transcriptPath) => files.writeFileString(path, jsonl(record), { flag: "a" })
    const spend = Effect.fnUntraced(function* (model, usage = {}, path = transcriptPath) {
      const message = { id: `m${responses++}`, model, usage: { output_tokens: 100_000, ...usage } }
      yield* append(claude.spends("", 0, { message, timestamp: yield* nowIso }), path)
    })
    return { append, spend, subagents: transcriptPath.replace(/\.jsonl$/, "/subagents") }
  })

  test("each response counts at once, a new subagent's too, and asking again reads nothing", function* () {
    const { spend, subagents } = yield* busy
    yield* spend("claude-sonnet-5")
    expect(yield* spent).toMatchObject({ costUsd: 1, unpriced: [] })
    yield* spend("claude-sonnet-5")
    yield* files.makeDirectory(subagents, { recursive: true })
    yield* spend("claude-sonnet-5", {}, `${subagents}/agent-a1.jsonl`)
    expect((yield* spent).costUsd).toBe(3)
    const reader = yield* FileReader
    const list = (path) => (path.startsWith(subagents) ? reader.list(path) : Effect.die(path))
    const idle = { ...reader, read: Effect.die, list }
    expect((yield* Effect.provideService(spent, FileReader, idle)).costUsd).toBe(3)
  })

  for (const [model, usage, costUsd] of [
    ["claude-opus-99", {}, 7.5],
    ["claude-opus-4-6", { speed: "fast" }, 18.75],
    ["gpt-99-nova", {}, 5],
    ["gpt-99-pro", {}, 18],
    ["sage", {}, 7.5],
  ])
    test(`${model} ${JSON.stringify(usage)}, with no price, counts at the dearest rate of its kind`, function* () {
      yield* (yield* busy).spend(model, usage)
      const { totals } = yield* usageOfWorker("ada")
      expect([totals.costUsd, totals.unpriced.length]).toEqual([undefined, 1])
      expect(yield* spent).toMatchObject({ costUsd, unpriced: totals.unpriced })
      yield* workers.interrupt("ada")
      expect(yield* refusal).toContain(`by an estimate for ${model}`)
    })

  test("what the agent reported prices the responses before it, and those after it", function* () {
    const { append, spend } = yield* busy
    yield* spend("claude-opus-99")
    yield* append({ type: "cost-state", modelUsage: { "claude-opus-99": { outputTokens: 100_000, costUSD: 2 } } })
    expect((yield* spent).costUsd).toBe(2)
    yield* spend("claude-opus-99")
    expect([(yield* spent).costUsd, (yield* usageOfWorker("ada")).totals.costUsd]).toEqual([4, 2])
  })
})

describe("an ACP agent", () => {
  const mine = acpAgent({ name: "mine" })
  /** Starts a turn of an agent that the test plays. */
  const playing = Effect.gen(function* () {
    const prompts = yield* Queue.unbounded()
    let print
    yield* machine.install("mine", ({ lines, stdout }) => {
      print = (record) => Effect.andThen(stdout(jsonl(record)), TestClock.adjust("1 second"))
      return Stream.runForEach(lines, (line) => {
        const { id, method } = JSON.parse(line)
        const result = { protocolVersion: 1, sessionId: "a/b", models: { currentModelId: "claude-sonnet-5" } }
        return method === "session/prompt" ? Queue.offer(prompts, id) : stdout(jsonl({ id, result }))
      })
    })
    yield* workers.spawn({ name: "ada", agent: "mine", prompt: "go", budget: 5 })
    const update = (more) => ({ sessionId: "a/b", update: { sessionUpdate: "usage_update", used: 500_000, ...more } })
    return {
      uses: (more = {}) => print({ method: "session/update", params: update(more) }),
      ends: (result) => Effect.flatMap(Queue.take(prompts), (id) => print({ id, result })),
    }
  })
  const options = { agents: [mine] }

  test(
    "counts at its context's size until its tokens are reported, and for good if they never are",
    function* () {
      const { uses, ends } = yield* playing
      yield* Effect.andThen(uses(), uses())
      expect(yield* spent).toMatchObject({ costUsd: 2, unpriced: ["claude-sonnet-5"] })
      yield* ends({ stopReason: "end_turn", usage: { outputTokens: 10_000 } })
      expect(yield* spent).toMatchObject({ costUsd: 0.1, unpriced: [] })
      yield* workers.send("ada", "again")
      yield* Effect.andThen(uses(), ends({ stopReason: "cancelled" }))
      yield* workers.send("ada", "once more")
      yield* ends({ stopReason: "end_turn", usage: { outputTokens: 10_000 } })
      expect([(yield* spent).costUsd, (yield* usageOfWorker("ada")).totals.costUsd]).toEqual([1.2, 0.2])
    },
    options,
  )

  test(
    "counts at the cost that it reports, and its tokens not again",
    function* () {
      const { uses, ends } = yield* playing
      for (const amount of [0.25, 0.75]) yield* uses({ cost: { amount, currency: "USD" } })
      expect((yield* spent).costUsd).toBe(0.75)
      yield* ends({ stopReason: "end_turn", usage: { outputTokens: 1_000_000 } })
      expect((yield* spent).costUsd).toBe(0.75)
    },
    options,
  )

  test(
    "that reports nothing gets one turn of a budget",
    function* () {
      expect([claudeAgent, mine, { ...mine, history: undefined }].map(isCountable)).toEqual(["yes", "maybe", "no"])
      const { ends } = yield* playing
      expect((yield* spent).isUncounted).toBe(false)
      yield* ends({ stopReason: "end_turn" })
      expect(yield* refusal).toContain("doesn't report what it uses")
    },
    options,
  )
})
