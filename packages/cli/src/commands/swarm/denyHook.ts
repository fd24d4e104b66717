import { text } from "node:stream/consumers"
import { hookRefusal, readHookCall } from "@muster/core/agents/claude/swarmArgs"
import { openGate } from "@muster/core/swarm/permissions/gate"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect } from "effect"
import { print, runCommand } from "../../output/run.ts"

export const denyHook = ({ run, instanceId }: { readonly run: string; readonly instanceId: string }): Promise<void> =>
  runCommand(
    {},
    Effect.gen(function* () {
      const gate = yield* openGate(run, instanceId)
      const call = yield* readHookCall(yield* Effect.promise(() => text(process.stdin)))
      const refusal = yield* gate.checkDenyRules(call)
      if (refusal !== undefined) yield* print(hookRefusal(refusal.reason))
    }).pipe(Effect.provide([layerBase(), layerFileLock])),
  )
