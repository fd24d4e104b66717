import { expect, it } from "@effect/vitest"
import { Workers } from "@muster/core"
import { layerMusterMemory } from "@muster/core/testing/index"
import { Effect } from "effect"
import { inWords } from "./wait.ts"

it.effect("a wait that reports one worker prints its reply, and no other's", () =>
  Effect.gen(function* () {
    const workers = yield* Workers
    for (const name of ["ada", "bob"]) yield* workers.spawn({ name, prompt: `for ${name}` }, { wait: true })
    const result = yield* workers.wait(["ada", "bob"])
    const printed = result.workers.map((worker) => inWords({ ...result, workers: [worker] }).match(/Reply to: .*/g))
    expect(printed).toEqual([["Reply to: for ada"], ["Reply to: for bob"]])
    expect(inWords(result)).not.toContain("Reply to")
  }).pipe(Effect.provide(layerMusterMemory())),
)
