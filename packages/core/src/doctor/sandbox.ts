import { adviceInWords } from "@muster/contracts"
import { Effect } from "effect"
import { WITHOUT_SANDBOX } from "../sandbox/contain.ts"
import { Settings } from "../settings/Settings.ts"
import { Sandbox } from "../system/Sandbox.ts"
import { type Check, ok, problem, warning } from "./diagnosis.ts"

export const checkSandbox: Check = Effect.gen(function* () {
  if (!(yield* Settings.current).sandbox.enabled)
    return [warning("sandbox.enabled is off, so tasks' agents and their code run with all of your rights.")]
  const obstacle = yield* (yield* Sandbox).obstacle
  if (obstacle === undefined) return [ok("Tasks run contained.")]
  return [problem(`No task can start. ${obstacle} ${adviceInWords(WITHOUT_SANDBOX)}`)]
})
