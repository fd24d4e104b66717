import { text } from "node:stream/consumers"
import { readHookCall } from "@muster/core/agents/claude/swarmArgs"
import { openGate } from "@muster/core/swarm/permissions/gate"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect } from "effect"
import { exitWith, remark, runCommand } from "../../output/run.ts"

/** The exit code with which a hook blocks a call. The model reads what it wrote to stderr. */
const BLOCK = 2

export const denyHook = ({ run, instanceId }: { readonly run: string; readonly instanceId: string }): Promise<void> =>
  runCommand(
    {},
    Effect.gen(function* () {
      const gate = yield* openGate(run, instanceId)
      const call = yield* readHookCall(yield* Effect.promise(() => text(process.stdin)))
      const refusal = yield* gate.checkDenyRules(call)
      if (refusal !== undefined) yield* Effect.zipRight(remark(refusal.reason), exitWith(BLOCK))
    }).pipe(Effect.provide([layerBase(), layerFileLock])),
  )
