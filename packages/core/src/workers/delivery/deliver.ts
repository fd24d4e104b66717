import type { ProcessError, WorkerId } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { hasEnded } from "../../registry/states.ts"
import { FileLock } from "../../system/FileLock.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { repeatUntil } from "../changes.ts"
import { type Task, WorkersRuntime } from "../context.ts"
import { folderOf, isLockHeld, withWorkerLockWithin } from "../folder.ts"
import { type Observation, observe } from "../observe/reconcile.ts"
import { outbox } from "../outbox.ts"
import { confirm, fail } from "./confirm.ts"
import { startTurn } from "./headless.ts"
import { typeMessage } from "./typing.ts"

/** A runner takes a moment to start, and another isn't started meanwhile. */
const RUNNER_START_MS = 5000
/** Another holder of the lock may be running a set-up command, or be suspended. The message can wait in the outbox. */
const LOCK_PATIENCE_MS = 5000

export const canReceive = (seen: Observation): boolean => !hasEnded(seen)

/** Confirms what is on its way, and sends the first message if the agent can take it. False if there was nothing to do. */
const tend = (seen: Observation): Task<boolean> =>
  Effect.gen(function* () {
    const { state, record, messages } = seen
    for (const message of messages) {
      if (message.damage) yield* fail(seen, message, message.damage)
      else if (message.attempt) yield* confirm(seen, message, message.attempt)
    }
    const isClear = messages.every(({ attempt, damage }) => !attempt && !damage)
    const next = messages.find(({ attempt, damage }) => !attempt && !damage)
    const steers = next?.now === true && state === "busy" && record.mode === "terminal"
    if (next === undefined || !(steers || (isClear && state === "idle"))) return !isClear
    yield* record.mode === "headless" ? startTurn(seen, next) : typeMessage(seen, next)
    return true
  })

/** Does what can be done now for a worker's outbox. It never waits for the agent. */
export const deliverStep = (id: WorkerId, timeLeftMs = Infinity): Task<Observation> =>
  Effect.gen(function* () {
    const unchanged = Effect.flatMap(observe(id), (seen) =>
      Effect.map(tend(seen), (acted) => (acted ? undefined : seen)),
    )
    const seen = yield* withWorkerLockWithin(id, Math.min(timeLeftMs, LOCK_PATIENCE_MS), unchanged)
    // A launch that was killed shows only while the lock is free.
    return seen?.record.process ? seen : yield* observe(id, {})
  })

/** A runner has a mark of its own: it ends with the worker that it serves, not with the coordinator that started it. */
export const runnerMark = (id: WorkerId): string => `runner-${id}`

/** A runner would end by itself, but only after a close had returned. */
export const endRunner = (id: WorkerId): Effect.Effect<unknown, ProcessError, ProcessTracker> =>
  Effect.flatMap(ProcessTracker, ({ terminate }) => terminate({ workerId: runnerMark(id), roots: [] }))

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
    const locks = yield* FileLock
    const work = repeatUntil(deliverStep(id), (seen) => seen.messages.length === 0 || !canReceive(seen))
    // Checked again after the work: whoever queued a message or resumed the worker meanwhile counts on this runner.
    while ((yield* outbox.names(id)).length > 0 && canReceive(yield* observe(id, {}))) {
      const lock = locks.tryAcquire(`${yield* folderOf(id)}/runner.lock`)
      if (!(yield* Effect.scoped(Effect.tap(lock, (isOurs) => (isOurs ? work : Effect.void))))) return
    }
  })
