import { advise, DeliveryError, type Worker, type WorkerId } from "@muster/contracts"
import { Effect } from "effect"
import type { Sending } from "../messages/runner.ts"
import type { Launching } from "../needs.ts"
import { observeUntil } from "../observe/changes.ts"
import { observe, settledId } from "../observe/reconcile.ts"
import { checkControllable } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { hasLeft } from "../runtimes/WorkerRuntime.ts"
import { withWorkerLock } from "../store/folder.ts"
import { amend } from "../store/records.ts"
import type { ControlError } from "../Workers.ts"
import { resume } from "./resume.ts"

/** True if the agent had to be ended. */
const endTurn = (id: WorkerId): Effect.Effect<boolean, ControlError, Launching> =>
  Effect.gen(function* () {
    const seen = yield* observe(id)
    const { worker, record } = seen
    yield* checkControllable(worker)
    if (record.open_turn === null && worker.state !== "busy") return false
    const runtime = yield* runtimeOf(record)
    const after = yield* runtime.interrupt(seen, (...until) => observeUntil(id, ...until))
    if (hasLeft(record.open_turn)(after)) return false
    // Its pane is the user's own, to which muster can't bring it back.
    if (record.adopted) {
      return yield* new DeliveryError({
        message: `${worker.name} is still ${after.state}: it hangs, or has subagents in the background.`,
        advice: [advise("close", worker, { options: { force: true }, to: "end it" })],
      })
    }
    yield* amend(id, { forced_turn: record.open_turn ?? undefined })
    return yield* Effect.as(runtime.stop(after.record), true)
  })

/** An agent that ignores it is ended with all its processes, and started again in its session. */
export const interrupt = (ref: string): Effect.Effect<Worker, ControlError, Sending> =>
  Effect.gen(function* () {
    const id = yield* settledId(ref)
    const [wasEnded, { worker, messages }] = yield* withWorkerLock(id, Effect.zip(endTurn(id), observe(id)))
    if (!wasEnded) return worker
    return yield* Effect.catchAll(resume(id, { hold: messages.some(({ held }) => held) }), ({ message }) =>
      Effect.as(Effect.logWarning(`${worker.name} had to be ended, and was not resumed. ${message}`), worker),
    )
  })
