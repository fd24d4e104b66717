import { LaunchError, type WorkerId, type WorkerRecord } from "@muster/contracts"
import { Effect, Schedule } from "effect"
import { followerOf } from "../../agents/histories.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { hasEnded, isOpen } from "../../registry/states.ts"
import { forAtMost } from "../../time.ts"
import type { Launching, Observing } from "../needs.ts"
import { observeUntil } from "../observe/changes.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { agentOf, homeOf } from "../store/records.ts"
import type { ControlError, SystemError } from "../Workers.ts"
import { approve } from "./answer.ts"
import { checkNoHolder } from "./register.ts"

/** What `spawn` and `resume` share. */

/** An agent that was just killed is listed until the kernel has freed its memory. */
const WHILE_DYING = Schedule.passthrough(Schedule.spaced("100 millis").pipe(forAtMost("1 second")))

const isOpenElsewhere = (record: WorkerRecord): Effect.Effect<boolean, SystemError, Observing> =>
  Effect.gen(function* () {
    const { agent_session_id: session } = record
    return session !== null && (yield* followerOf(yield* agentOf(record)).isOpen(yield* homeOf(record), session))
  })

/** Neither a worker nor any other agent may have the record's session. */
export const checkSessionFree = (record: WorkerRecord): Effect.Effect<void, LaunchError | SystemError, Observing> =>
  Effect.gen(function* () {
    const { agent_session_id: session } = record
    if (session === null) return
    yield* checkNoHolder(record, (yield* (yield* SessionRegistry).list).filter(isOpen))
    if (yield* Effect.repeat(isOpenElsewhere(record), { while: Boolean, schedule: WHILE_DYING })) {
      const agent = yield* agentOf(record)
      return yield* new LaunchError({
        message: `Session ${session} is open elsewhere, in a running ${agent.label}. Quit that first.`,
        advice: [{ action: "adopt", to: "take its pane over instead" }],
      })
    }
  })

/** Waits until the agent is ready or needs a person. With `trust`, it accepts the trust dialog. */
export const untilReady = (
  id: WorkerId,
  options: { readonly timeLeft?: Effect.Effect<number>; readonly trust?: boolean },
): Effect.Effect<Observation, ControlError | LaunchError, Launching> =>
  Effect.gen(function* () {
    const seen = yield* observeUntil(
      id,
      ({ state }) => state !== "starting",
      options.timeLeft && (yield* options.timeLeft),
    )
    const { waitingFor, lastError, cause } = seen.worker
    if (hasEnded(seen)) {
      // A relay says in full what went wrong.
      if (seen.record.mode === "headless" && lastError)
        return yield* new LaunchError({ message: lastError, reason: cause })
      return yield* new LaunchError({
        message: `${(yield* agentOf(seen.record)).label} exited as it started${lastError ? `: ${lastError}` : ", and said nothing."}`,
      })
    }
    const isSettled = seen.dialog?.doubtsSession
      ? !(yield* isOpenElsewhere(seen.record))
      : options.trust && waitingFor?.kind === "trust"
    if (!waitingFor || !isSettled) return seen
    yield* approve(id, { request: waitingFor.requestId })
    return yield* untilReady(id, options)
  })
