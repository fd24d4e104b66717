// A host's test of spawn, send, crash and resume on `layerMusterMemory`, the layer's building included.
import { strictEqual } from "node:assert"
import { Workers } from "@muster/core"
import { crash, layerMusterMemory, ScriptedAgents } from "@muster/core/testing/index"
import { Effect } from "effect"
import { median, report } from "./support/index.ts"

const story = Effect.gen(function* () {
  const [workers, agents] = [yield* Workers, yield* ScriptedAgents]
  yield* agents.on("migrate", [crash()])
  yield* workers.spawn({ name: "db" })
  yield* workers.send("db", "migrate the orders")
  yield* workers.wait(["db"])
  yield* workers.resume("db")
  strictEqual((yield* workers.send("db", "go on", { wait: true })).reply?.outcome, "completed")
})

const times: Array<number> = []
for (let round = 0; round < 100; round++) {
  const start = performance.now()
  await Effect.runPromise(Effect.provide(story, layerMusterMemory()))
  times.push(performance.now() - start)
}
report("the first run", times[0] ?? NaN, "ms")
report("the median of 100", median(times), "ms", { atMost: 10 })
