import { SessionRegistry, Workers } from "@muster/core"
import { spentBy } from "@muster/core/workers/budget"
import { Effect, Schedule } from "effect"
import { expect, test } from "vitest"
import { Gate, hold, scripted, shell } from "../support/index.ts"
import { layerIn } from "../support/layers.ts"
import { sharedSandbox } from "../support/suite.ts"

const box = await sharedSandbox({ agents: ["gemini"], codexModel: null })

// Each response is 100 tokens in and 20 out.
test.each([
  // The dearest Claude, and in the end what Claude Code itself reports.
  ["claude", 0.006, 0.0024],
  ["codex", 0.004, 0.006],
  // The sizes of its context, and in the end the price of the model that it chose.
  ["gemini", 0.00096, 0.00132],
])("what %s spends on its default model counts in mid-turn", async (agent, ...expected) => {
  const gate = new Gate()
  const prompt = scripted(box, shell("echo one"), shell("echo two"), hold(gate))
  const costs = Effect.gen(function* () {
    const [workers, registry] = [yield* Workers, yield* SessionRegistry]
    const { id } = (yield* workers.spawn({ agent, prompt, headless: true, worktree: false, budget: 100 })).worker
    const spent = Effect.flatMap(Effect.andThen(workers.get(id), registry.resolve(id)), spentBy)
    const early = yield* Effect.repeat(spent, {
      schedule: Schedule.passthrough(Schedule.spaced("100 millis")),
      until: ({ total }) => total === 240,
    })
    gate.release()
    yield* workers.wait([id])
    return [early.costUsd, (yield* spent).costUsd]
  })
  expect(await Effect.runPromise(Effect.provide(costs, layerIn(box)))).toEqual(expected)
})
