import type { ProcessError, WorkerId } from "@muster/contracts"
import { Clock, Context, Effect, Schedule } from "effect"
import { hasEnded } from "../../registry/states.ts"
import { FileLock } from "../../system/FileLock.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { elapsedMs, forAtMost } from "../../time.ts"
import type { Folders, Launching } from "../needs.ts"
import { repeatUntil } from "../observe/changes.ts"
import { readWorker } from "../observe/reconcile.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { folderOf, isLockHeld } from "../store/folder.ts"
import { isDue, queuedMessages } from "../store/outbox.ts"
import type { SystemError } from "../Workers.ts"
import { deliver } from "./deliver.ts"

/** A runner is the process that delivers what a sender left in a worker's outbox. */

/** It takes a moment to start, and another isn't started meanwhile. */
const RUNNER_START_MS = 5000
/** A runner outlasts an error that passes, such as a terminal that is slow to answer. */
const AFTER_AN_ERROR = Schedule.exponential("200 millis").pipe(
  Schedule.union(Schedule.spaced("10 seconds")),
  forAtMost("1 hour"),
)

/** How this process starts runners. */
export class Runners extends Context.Tag("muster/Runners")<
  Runners,
  {
    readonly start: (id: WorkerId) => Effect.Effect<void, SystemError>
    /** When it started those of the last few seconds, by `elapsedMs`. */
    readonly recent: Map<WorkerId, number>
  }
>() {}

/** What sending needs. */
export type Sending = Launching | Runners

/** A runner has a mark of its own: it ends with the worker that it serves, not with the coordinator that started it. */
export const runnerMark = (id: WorkerId): string => `runner-${id}`

/** A runner would end by itself, but only after a close had returned. */
export const endRunner = (id: WorkerId): Effect.Effect<unknown, ProcessError, ProcessTracker> =>
  Effect.flatMap(ProcessTracker, ({ terminate }) => terminate({ workerId: runnerMark(id), roots: [] }))

/** Makes sure that some process will deliver the worker's outbox. */
export const ensureRunner = (id: WorkerId): Effect.Effect<void, SystemError, Folders | Runners> =>
  Effect.gen(function* () {
    const { recent, start } = yield* Runners
    if (!(yield* queuedMessages(id)).some(isDue) || (yield* isLockHeld(id, "runner.lock"))) return
    const now = yield* elapsedMs
    for (const [other, at] of recent) if (now - at > RUNNER_START_MS) recent.delete(other)
    recent.set(id, now)
    yield* start(id)
  })

const hasWork = (seen: Observation): boolean => !hasEnded(seen) && !seen.isForeign && seen.messages.some(isDue)

/** Starts a runner for each outbox whose sender or runner seems to have died. */
export const rescueOutboxes = (
  observations: ReadonlyArray<Observation>,
): Effect.Effect<void, never, Folders | Runners> =>
  Effect.gen(function* () {
    const { recent } = yield* Runners
    const now = yield* elapsedMs
    for (const { record, messages } of observations.filter(hasWork)) {
      const queuedAt = Math.min(...messages.filter(isDue).map((message) => Date.parse(message.queuedAt)))
      // A time that lies ahead is from before the clock was set back.
      const waitedMs = Math.abs((yield* Clock.currentTimeMillis) - queuedAt)
      if (Math.min(waitedMs, now - (recent.get(record.session_id) ?? -Infinity)) > RUNNER_START_MS)
        yield* Effect.catchAll(ensureRunner(record.session_id), ({ message }) => Effect.logWarning(message))
    }
  })

export const patiently = <A, R>(work: Effect.Effect<A, SystemError, R>): Effect.Effect<A, SystemError, R> =>
  Effect.retry(
    Effect.tapError(work, ({ message }) => Effect.logWarning(message)),
    AFTER_AN_ERROR,
  )

/** The runner's work. */
export const drain = (id: WorkerId): Effect.Effect<void, SystemError, Launching> =>
  Effect.gen(function* () {
    const locks = yield* FileLock
    const work = repeatUntil(patiently(deliver(id)), (seen) => !hasWork(seen))
    // Checked again after the work: whoever queued a message or resumed the worker meanwhile counts on this runner.
    while (hasWork(yield* patiently(readWorker(id, {})))) {
      const lock = locks.tryAcquire(`${yield* folderOf(id)}/runner.lock`)
      if (!(yield* Effect.scoped(Effect.tap(lock, (isOurs) => (isOurs ? work : Effect.void))))) return
    }
  })
