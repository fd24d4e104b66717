import { advise, type EventLogError, type FileError, type Notice, type Worker, type WorkerId } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import type { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { Settings } from "../../settings/Settings.ts"
import { ageMs } from "../../time.ts"
import { budgetRefusal } from "../budget.ts"
import type { Folders, Launching, Observing } from "../needs.ts"
import { observe, settledId } from "../observe/reconcile.ts"
import { refuse } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import type { Observation, WorkerRuntime } from "../runtimes/WorkerRuntime.ts"
import { replies, withWorkerLock, withWorkerLockWithin } from "../store/folder.ts"
import { giveUp, outbox, type Outgoing, settle } from "../store/outbox.ts"
import { amend } from "../store/records.ts"
import type { ControlError, SystemError } from "../Workers.ts"
import { type DeliveryState, type DeliveryStep, nextDeliveryStep } from "./step.ts"

/** Another holder of the lock may be running a set-up command, or be suspended. The message can wait in the outbox. */
const LOCK_PATIENCE_MS = 5000

export const deliveryStateOf = (
  runtime: WorkerRuntime,
  seen: Observation,
): Effect.Effect<DeliveryState, SystemError, Agents | Folders> =>
  Effect.gen(function* () {
    const outbox = yield* Effect.forEach(seen.messages, (message) =>
      message.attempt
        ? Effect.all({
            message: Effect.succeed(message),
            trail: runtime.trail(seen, message, message.attempt),
            attemptMs: ageMs(message.attempt.at),
          })
        : Effect.succeed({ message }),
    )
    const [stateMs, now] = [yield* ageMs(Date.parse(seen.record.state_since)), yield* Clock.currentTimeMillis]
    const { limit } = seen.record
    const autoContinue = (yield* Settings.current).limits.auto_continue
    return { state: seen.state, limit, autoContinue, stateMs, now, steers: runtime.steers, outbox }
  })

/** Without advice of its own, it points to the pane. */
const fail = (
  { record, pane }: Observation,
  message: Outgoing,
  { message: cause, advice = pane ? [advise("screen", record, { to: "look for the cause" })] : [] }: Notice,
): Effect.Effect<void, EventLogError | FileError, Folders | SessionRegistry> =>
  Effect.flatMap(giveUp(record.session_id, message, { message: cause, advice }), (last_error) =>
    amend(record.session_id, { last_error, advice }, "worker_updated", { reason: "delivery_failed" }),
  )

const carryOut = (
  runtime: WorkerRuntime,
  seen: Observation,
  step: DeliveryStep,
): Effect.Effect<void, SystemError, Launching> => {
  const [id, { message }] = [seen.record.session_id, step]
  const { emptyBox = () => Effect.void } = runtime
  switch (step.kind) {
    case "deliver":
      return Effect.flatMap(budgetRefusal(seen.record), (refusal) =>
        refusal === undefined
          ? Effect.catchTag(runtime.deliver(seen, message), "LaunchError", (error) => fail(seen, message, error))
          : fail(seen, message, refusal),
      )
    case "submit":
      return emptyBox(seen, "submit")
    case "requeue":
      return Effect.andThen(
        replies.remove(id, message.id),
        outbox.write(id, message.id, { ...message, attempt: undefined }),
      )
    case "settle":
      return settle(id, message, { turn: step.turn })
    case "give-up":
      return Effect.andThen(
        step.dropsBox ? emptyBox(seen, "drop") : Effect.void,
        fail(seen, message, { message: step.cause }),
      )
  }
}

/** Does what can be done now for a worker's outbox. It never waits for the agent. */
export const deliver = (id: WorkerId, timeLeftMs = Infinity): Effect.Effect<Observation, SystemError, Launching> =>
  Effect.gen(function* () {
    const steps = Effect.gen(function* () {
      for (;;) {
        const seen = yield* observe(id)
        const runtime = yield* runtimeOf(seen.record)
        const step = nextDeliveryStep(yield* deliveryStateOf(runtime, seen))
        if (step === undefined) return seen
        yield* carryOut(runtime, seen, step)
        // Now it is the agent's move.
        if (step.kind === "deliver" || step.kind === "submit") return undefined
      }
    })
    const seen = yield* withWorkerLockWithin(id, Math.min(timeLeftMs, LOCK_PATIENCE_MS), steps)
    // A launch that was killed shows only while the lock is free.
    return seen?.record.process ? seen : yield* observe(id, {})
  })

const notQueued = (worker: Worker, messageId: string): ReturnType<typeof refuse> =>
  refuse(worker, `${worker.name} has no message ${messageId} queued. It may have gone already.`)

export const queuedText = (ref: string, messageId: string): Effect.Effect<string, ControlError, Observing> =>
  Effect.gen(function* () {
    const { worker, messages } = yield* observe(yield* settledId(ref), {})
    return messages.find(({ id }) => id === messageId)?.text ?? (yield* notQueued(worker, messageId))
  })

export const withdraw = (
  ref: string,
  messageIds: ReadonlyArray<string> | "all",
): Effect.Effect<Worker, ControlError, Observing> =>
  Effect.gen(function* () {
    const id = yield* settledId(ref)
    const takeOut = Effect.gen(function* () {
      const { worker, messages } = yield* observe(id, {})
      // The last goes first, since only the first can be on its way.
      for (const wanted of messageIds === "all" ? messages.map(({ id }) => id).reverse() : new Set(messageIds)) {
        const message = messages.find(({ id }) => id === wanted)
        if (message === undefined) return yield* notQueued(worker, wanted)
        if (message.attempt) return yield* refuse(worker, `That message is on its way to ${worker.name} already.`)
        yield* giveUp(id, message, { message: "The message was withdrawn." })
      }
    })
    yield* withWorkerLock(id, takeOut)
    return (yield* observe(id, {})).worker
  })
