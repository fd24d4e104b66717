import { text } from "node:stream/consumers"
import { answerSwarmHook } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect } from "effect"
import { print, runCommand } from "../../output/run.ts"

export const denyHook = ({ run, instanceId }: { readonly run: string; readonly instanceId: string }): Promise<void> =>
  runCommand(
    {},
    Effect.gen(function* () {
      const refusal = yield* answerSwarmHook(run, instanceId, yield* Effect.promise(() => text(process.stdin)))
      if (refusal !== undefined) yield* print(refusal)
    }).pipe(Effect.provide([layerBase(), layerFileLock])),
  )
