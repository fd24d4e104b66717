import { text } from "node:stream/consumers"
import { answerSwarmHook } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer } from "effect"
import { commandOn, print } from "../../output/run.ts"

export const denyHook = commandOn(Layer.merge(layerBase(), layerFileLock))(function* (
  flags: Record<"run" | "instanceId", string>,
) {
  const refusal = yield* answerSwarmHook(flags.run, flags.instanceId, yield* Effect.promise(() => text(process.stdin)))
  if (refusal !== undefined) yield* print(refusal)
})
