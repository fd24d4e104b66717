import { SessionRegistry } from "@muster/core"
import type { Director } from "@muster/core/testing/contracts/conformance"
import { Effect } from "effect"
import { sendSignal } from "../processes/children.ts"
import type { ScriptedModel } from "./model/index.ts"

/** Directs real agents that talk to this model. A crash is SIGKILL to the process group that the worker leads. */
export const directorOf = (model: ScriptedModel): Effect.Effect<Director, never, SessionRegistry> =>
  Effect.map(SessionRegistry, ({ resolve }) => ({
    on: (prompt, steps) => Effect.sync(() => model.on(prompt, steps)),
    turns: (prompt) => Effect.sync(() => model.turns(prompt)),
    crash: (worker) =>
      Effect.flatMap(resolve(worker), ({ process }) =>
        process ? sendSignal(-process.pid, "SIGKILL") : Effect.dieMessage(`${worker} has no process to crash.`),
      ),
  }))
