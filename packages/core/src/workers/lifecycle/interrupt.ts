import { advise, DeliveryError, type Worker } from "@muster/contracts"
import { Effect } from "effect"
import type { Launching } from "../needs.ts"
import { observeUntil } from "../observe/changes.ts"
import { observe, settledId } from "../observe/reconcile.ts"
import { checkControllable } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import { hasLeft } from "../runtimes/WorkerRuntime.ts"
import { withWorkerLock } from "../store/folder.ts"
import type { ControlError } from "../Workers.ts"

export const interrupt = (ref: string): Effect.Effect<Worker, ControlError, Launching> =>
  Effect.flatMap(settledId(ref), (id) =>
    withWorkerLock(
      id,
      Effect.gen(function* () {
        const seen = yield* observe(id)
        const { worker, record } = seen
        yield* checkControllable(worker)
        if (record.open_turn === null && worker.state !== "busy") return worker
        const after = yield* (yield* runtimeOf(record)).interrupt(seen, (...until) => observeUntil(id, ...until))
        if (hasLeft(record.open_turn)(after)) return after.worker
        return yield* new DeliveryError({
          message: `${worker.name} is still ${after.state}: Escape doesn't end background subagents.`,
          advice: [advise("close", worker, { options: { force: true }, to: "end them" })],
        })
      }),
    ),
  )
