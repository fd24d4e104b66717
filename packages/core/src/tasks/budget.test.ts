import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Logger, LogLevel } from "effect"
import { write } from "../history/fixtures/machine.ts"
import { claude, jsonl } from "../history/fixtures/records.ts"
import * as Testing from "../testing/index.ts"
import { shell } from "../testing/script/steps.ts"
import { usageOfWorker } from "../workers/budget.ts"
import { Workers } from "../workers/Workers.ts"
import { Tasks } from "./Tasks.ts"

const tasks = Effect.serviceFunctions(Tasks)
const workers = Effect.serviceFunctions(Workers)
const agents = Effect.serviceFunctions(Testing.ScriptedAgents)

let responses = 0
/** The command `MODEL` changes a file, and has a subagent of the agent's newest session write 100,000 tokens: $1. */
const spend = Effect.fnUntraced(function* (model: string, cwd: string) {
  const fs = yield* FileSystem.FileSystem
  const folder = `/home/dev/.claude/projects/${cwd.replace(/[^a-zA-Z0-9]/g, "-")}`
  const id = `m${responses++}`
  const session = (yield* fs.readDirectory(folder)).findLast((name) => name.endsWith(".jsonl"))!.slice(0, -6)
  const record = claude.spends(id, 0, { message: { id, model, usage: { output_tokens: 100_000 } } })
  yield* write(`${folder}/${session}/subagents/agent-${id}.jsonl`, jsonl(record))
  return yield* Effect.as(write(`${cwd}/${id}`, "done"), "ok")
}, Effect.orDie)

const test = (name: string, body: () => Generator) =>
  it.effect(name, () =>
    agents
      .on(/^Spend/, () => [shell("claude-sonnet-5")])
      .pipe(
        Effect.zipRight(Effect.gen(body)),
        Effect.provide(
          Testing.layerMusterMemory({ tools: (call, cwd) => spend(call.type === "shell" ? call.command : "", cwd) }),
        ),
        Logger.withMinimumLogLevel(LogLevel.Error),
      ),
  )
const refusal = (effect: Effect.Effect<unknown, { message: string }, Workers>) =>
  Effect.map(Effect.flip(effect), ({ message }) => message)
const task = (name: string, more = {}) => ({
  name,
  prompt: "Spend",
  autoMerge: true,
  check: "",
  reviewer: "none",
  ...more,
})

describe("a worker's budget", () => {
  for (const headless of [false, true]) {
    test(`stops further turns once spent, in any of its sessions, until it is raised (headless: ${headless})`, function* () {
      yield* workers.spawn({ name: "a", prompt: "Spend", budget: 1.5, headless }, { wait: true })
      if (!headless) yield* workers.send("a", "/clear", { command: true, wait: true })
      yield* workers.send("a", "Spend", { wait: true, newSession: headless || undefined })
      expect((yield* usageOfWorker("a")).totals).toMatchObject({ output: 200_000, costUsd: 2 })
      expect(yield* refusal(workers.send("a", "Spend"))).toMatch(/budget of \$1.50 is spent \(\$2.00/)
      expect(yield* workers.get("a")).toMatchObject({ state: "idle", lastError: expect.stringMatching(/budget/) })
      yield* workers.send("a", "Spend", { wait: true, budget: 5 })
      expect((yield* usageOfWorker("a")).totals.costUsd).toBe(3)
    })
  }

  test("is more than nothing", function* () {
    expect(yield* refusal(workers.spawn({ budget: -1 }))).toMatch(/above 0/)
  })
})

describe("the backlog", () => {
  test("a run's budget starts no further task, merges what is done, and leaves the rest to the next run", function* () {
    yield* tasks.add(["a", "b", "c"].map((name) => task(name)))
    const first = yield* tasks.run({ jobs: 1, budget: 1.5 })
    expect([first.ended, ...first.tasks.map(({ state, costUsd }) => `${state} ${costUsd}`)]).toEqual([
      "budget",
      "merged 1",
      "merged 1",
      "queued null",
    ])
    const second = yield* tasks.run({ budget: 0.5 })
    expect([second.ended, second.tasks.at(-1)?.state]).toEqual(["done", "merged"])
  })

  test("a model without a price is estimated, and doesn't end the run", function* () {
    yield* agents.on(/^Ask/, () => [shell("claude-sage-9")])
    yield* tasks.add(["a", "b"].map((name) => task(name, { prompt: "Ask" })))
    const report = yield* tasks.run({ jobs: 1, budget: 100 })
    const estimated = { state: "merged", unpriced: ["claude-sage-9"], costUsd: expect.toSatisfy((usd) => usd > 1) }
    expect(report).toMatchObject({ ended: "done", tasks: [estimated, estimated] })
  })

  test("a turn that loops is interrupted within a response of its budget", function* () {
    const round = [shell("claude-sonnet-5"), Testing.work("5 seconds")]
    yield* agents.on(/^Loop/, Array(50).fill(round).flat())
    yield* tasks.add([task("own", { prompt: "Loop", budget: 2.5 })])
    expect((yield* tasks.run()).tasks).toMatchObject([{ state: "waiting", costUsd: 3 }])
    yield* tasks.add([task("shared", { prompt: "Loop" })])
    expect(yield* tasks.run({ budget: 3.5 })).toMatchObject({ ended: "budget", tasks: [{}, { costUsd: 4 }] })
  })

  test("a task whose budget is raised goes on in its worker", function* () {
    yield* agents.on(
      /Loop/,
      Array(4)
        .fill([shell("claude-sonnet-5"), Testing.work("5 seconds")])
        .flat(),
    )
    yield* tasks.add([task("a", { prompt: "Loop", budget: 1.5 })])
    const [{ state, workerId }] = (yield* tasks.run()).tasks
    yield* tasks.edit("a", { budget: 20, strategy: "squash" })
    expect([state, ...(yield* tasks.run()).tasks]).toMatchObject(["waiting", { state: "merged", workerId }])
  })

  for (const timeout of [undefined, "12 seconds"] as const)
    test(`a run that follows another keeps that one's budget (ended after: ${timeout})`, function* () {
      yield* agents.on(
        /Loop/,
        Array(50)
          .fill([shell("claude-sonnet-5"), Testing.work("5 seconds")])
          .flat(),
      )
      yield* tasks.add([task("a", { prompt: "Loop" })])
      const first = yield* Effect.fork(tasks.run({ budget: 4.5, timeout }))
      yield* Effect.sleep("3 seconds")
      expect(yield* tasks.run()).toMatchObject({ ended: "budget", tasks: [{ costUsd: 5 }] })
      yield* Fiber.join(first)
    })

  test("a task whose budget is spent gets no turn to mend a failed check, and keeps its worker", function* () {
    const { readDirectory } = yield* FileSystem.FileSystem
    yield* (yield* Testing.MemoryMachine).install("no", ({ cwd }) =>
      Effect.map(readDirectory(cwd), ({ length }) => length - 1),
    )
    yield* tasks.add([task("a", { budget: 0.5, check: "no" })])
    const [{ state, detail, costUsd }] = (yield* tasks.run()).tasks
    expect([state, costUsd, detail]).toEqual(["waiting", 1, expect.stringMatching(/budget of \$0.50 is spent/)])
    expect([(yield* agents.turns()).length, (yield* workers.get("a")).state]).toEqual([1, "idle"])
  })
})
