import { type SettingsError, WorkerId, type WorkerRecord } from "@muster/contracts"
import { Clock, Effect, Option, Schedule, type Scope } from "effect"
import type { EventLog } from "../log/EventLog.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isOpen } from "../registry/states.ts"
import { Settings } from "../settings/Settings.ts"
import { FileLock } from "../system/FileLock.ts"
import { makePrivateFolder } from "../system/privateFiles.ts"
import { elapsedMs, forAtMost } from "../time.ts"
import { continueAfterLimit, limitKey } from "./messages/queue.ts"
import { patiently, Runners, type Sending } from "./messages/runner.ts"
import { CONTINUATION_MS, resetOf } from "./messages/step.ts"
import { countdown, type Folders, type Observing } from "./needs.ts"
import { hasNoticesDue, noticed, startNotifying } from "./notify.ts"
import { repeatUntil } from "./observe/changes.ts"
import type { Observation } from "./runtimes/WorkerRuntime.ts"
import { messageWithKey } from "./store/outbox.ts"
import { hasFinished } from "./view.ts"
import { readAll } from "./watch.ts"
import type { SystemError, Workers } from "./Workers.ts"

/** The watcher is the one process of a home that gives notices and continues limited workers while nobody looks. */

/** What a runner is given in place of a worker's id, to be the watcher. */
export const WATCHER = WorkerId.make("-")

/** It is started ahead of the work that it is for, so it waits this long for some. */
const LINGER_MS = 3000
/** Whoever holds the lock for notices may be suspended. */
const NOTICES_PATIENCE = "5 minutes"

const lockPath = Effect.map(Settings, ({ home }) => `${home}/watcher.lock`)

const isWanted: Effect.Effect<boolean, SettingsError, Settings> = Effect.map(
  Settings.current,
  ({ notify, limits }) => notify !== null || limits.auto_continue,
)

/** Whether something may happen to the worker with no command given. */
const mayChange = ({ worker_state, limit }: WorkerRecord, now: number): boolean =>
  ["starting", "busy", "waiting"].includes(worker_state) ||
  (worker_state === "idle" && Boolean(limit && now < resetOf(limit) + CONTINUATION_MS))

const awaitsContinuation = ({
  worker_state,
  limit,
  session_id,
}: WorkerRecord): Effect.Effect<boolean, SystemError, Folders> =>
  Effect.gen(function* () {
    if (worker_state !== "idle" || !limit || !(yield* Settings.current).limits.auto_continue) return false
    return (yield* messageWithKey(session_id, limitKey(limit))) === undefined
  })

const hasWork: Effect.Effect<boolean, SystemError, Observing | EventLog> = Effect.gen(function* () {
  const [records, now] = [yield* (yield* SessionRegistry).list, yield* Clock.currentTimeMillis]
  if (records.some((record) => mayChange(record, now))) return true
  return (yield* Effect.exists(records, awaitsContinuation)) || (yield* hasNoticesDue)
})

/** Starts the watcher if the settings ask for one and none runs. `isComing`: the caller is about to give it work. */
export const ensureWatcher = (isComing: boolean): Effect.Effect<void, never, Observing | EventLog | Runners> =>
  Effect.gen(function* () {
    yield* noticed
    if (!(yield* isWanted) || !(isComing || (yield* hasWork))) return
    const { recent, start } = yield* Runners
    const now = yield* elapsedMs
    if (now - (recent.get(WATCHER) ?? -Infinity) < LINGER_MS) return
    yield* makePrivateFolder((yield* Settings).home)
    if (!(yield* Effect.scoped((yield* FileLock).tryAcquire(yield* lockPath)))) return
    recent.set(WATCHER, now)
    yield* start(WATCHER)
  }).pipe(Effect.ignoreLogged)

const continueIfDue = Effect.fnUntraced(
  function* ({ record, worker, state }: Observation) {
    if (state === "idle" && (yield* awaitsContinuation(record))) yield* continueAfterLimit(record, worker)
  },
  Effect.catchAll(({ message }) => Effect.logWarning(message)),
)

const watchWhileNeeded: Effect.Effect<string, SystemError, Sending | EventLog | Workers | Scope.Scope> = Effect.gen(
  function* () {
    const lingers = yield* countdown(LINGER_MS)
    yield* startNotifying
    let isNeeded = true
    const read = Effect.gen(function* () {
      const all = (yield* readAll(isOpen)).filter(({ isForeign }) => !isForeign)
      yield* Effect.forEach(all, continueIfDue)
      const now = yield* Clock.currentTimeMillis
      const mayMove = all.some(
        (seen) => mayChange(seen.record, now) || (seen.state === "idle" && !hasFinished(seen.worker)),
      )
      isNeeded = (yield* isWanted) && (mayMove || (yield* lingers) > 0)
      return all
    })
    yield* repeatUntil(patiently(read), () => !isNeeded)
    const schedule = Schedule.spaced("100 millis").pipe(forAtMost(NOTICES_PATIENCE))
    yield* Effect.repeat(hasNoticesDue, { schedule, while: (isDue) => isDue })
    return (yield* (yield* SessionRegistry).list).map(({ state_since }) => state_since).join()
  },
)

/** The watcher's work. */
export const watchHome: Effect.Effect<void, SystemError, Sending | EventLog | Workers> = Effect.gen(function* () {
  const [locks, path] = [yield* FileLock, yield* lockPath]
  const turn = Effect.scoped(
    Effect.flatMap(locks.tryAcquire(path), (isOurs) => Effect.when(watchWhileNeeded, () => isOurs)),
  )
  // Whoever gave a worker something to do while it was leaving found the lock held, and counts on it.
  for (let before: string | undefined; ;) {
    const states = Option.getOrUndefined(yield* turn)
    if (states === undefined || states === before || !(yield* isWanted) || !(yield* hasWork)) return
    before = states
  }
})
