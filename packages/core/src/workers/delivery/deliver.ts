import type { WorkerId } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { FileLock } from "../../system/FileLock.ts"
import { repeatUntil } from "../changes.ts"
import { type Task, WorkersRuntime } from "../context.ts"
import { isLockHeld, makeFolder, withWorkerLock } from "../folder.ts"
import { type Observation, observe } from "../observe/reconcile.ts"
import { outbox } from "../outbox.ts"
import { confirm } from "./confirm.ts"
import { startTurn } from "./headless.ts"
import { typeMessage } from "./typing.ts"

/** A runner takes a moment to start, and another isn't started meanwhile. */
const RUNNER_START_MS = 5000

export const canReceive = ({ state }: Observation): boolean => state !== "stopped" && state !== "closed"

/**
 * Does what can be done now for a worker's outbox: confirms what is on its way, or else sends the oldest message if
 * the agent is idle. `steering` names a message that goes into a running turn too. It never waits for the agent.
 */
export const deliverStep = (id: WorkerId, steering?: string): Task<Observation> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const seen = yield* observe(id)
      const onTheirWay = seen.messages.flatMap((message) =>
        message.attempt ? { message, attempt: message.attempt } : [],
      )
      for (const { message, attempt } of onTheirWay) yield* confirm(seen, message, attempt)
      const steerer = seen.messages.find((message) => message.id === steering && !message.attempt)
      const next = seen.state === "idle" && onTheirWay.length === 0 ? (steerer ?? seen.messages[0]) : undefined
      if (next && seen.record.mode === "headless") yield* startTurn(seen, next)
      else if (next) yield* typeMessage(seen, next)
      else if (steerer && seen.state === "busy" && seen.record.mode === "terminal") yield* typeMessage(seen, steerer)
      return next || steerer || onTheirWay.length > 0 ? yield* observe(id, {}) : seen
    }),
  )

/** Makes sure that some process will deliver the worker's outbox. */
export const ensureRunner = (id: WorkerId): Task<void> =>
  Effect.gen(function* () {
    const { runnerStarts, startRunner } = yield* WorkersRuntime
    if (yield* isLockHeld(id, "runner.lock")) return
    runnerStarts.set(id, yield* Clock.currentTimeMillis)
    yield* startRunner(id)
  })

/** Starts a runner for each outbox whose sender or runner seems to have died. */
export const rescueOutboxes = (observations: ReadonlyArray<Observation>): Task<void> =>
  Effect.gen(function* () {
    const { runnerStarts } = yield* WorkersRuntime
    const now = yield* Clock.currentTimeMillis
    for (const {
      record,
      messages: [oldest],
    } of observations.filter(canReceive)) {
      const tendedAt = oldest ? Math.max(Date.parse(oldest.queuedAt), runnerStarts.get(record.session_id) ?? 0) : now
      if (now - tendedAt > RUNNER_START_MS) yield* ensureRunner(record.session_id)
    }
  })

/** The runner's work. */
export const drain = (id: WorkerId): Task<void> =>
  Effect.gen(function* () {
    const lock = (yield* FileLock).tryAcquire(`${yield* makeFolder(id)}/runner.lock`)
    const work = repeatUntil(deliverStep(id), (seen) => seen.messages.length === 0 || !canReceive(seen))
    if (!(yield* Effect.scoped(Effect.tap(lock, (isOurs) => (isOurs ? work : Effect.void))))) return
    // Whoever queued a message or resumed the worker while the lock was still held counts on this runner.
    if ((yield* outbox.names(id)).length > 0 && canReceive(yield* observe(id, {}))) yield* drain(id)
  })
