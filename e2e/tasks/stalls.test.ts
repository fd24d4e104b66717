import { expect, it } from "vitest"
import { eventually, Gate, hold, saySlowly, scripted, succeeded } from "../support/index.ts"
import { testSandbox } from "../support/suite.ts"

it("a contained Codex is stuck when its model is silent, and not while an answer that it hides is streaming", async () => {
  const box = await testSandbox({ trust: false, config: { events: { stale_threshold_minutes: 1 } } })
  const steps = { streaming: saySlowly("word ".repeat(100), 3000), silent: hold(new Gate()) }
  for (const [name, step] of Object.entries(steps))
    succeeded(await box.muster("spawn", scripted(box, step), "--agent", "codex", "--sandbox", "--name", name))
  const watching = box.startMuster("ls", "--watch", "--json")
  await eventually(() => watching.stdout().includes('"stuck":true'), 120_000)
  const { workers } = (await box.muster("ls", "--json")).json
  expect(Object.fromEntries(workers.map(({ name, state, stuck }) => [name, [state, stuck]]))).toEqual({
    streaming: ["busy", false],
    silent: ["busy", true],
  })
})
