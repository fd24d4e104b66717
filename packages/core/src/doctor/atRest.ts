import { type EventLogError, type FileError, WorkerId, type WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { EventLog } from "../log/EventLog.ts"
import { emptyLedger, type Ledger, replay } from "../log/ledger.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isGone } from "../registry/states.ts"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import type { Folders, Observing } from "../workers/needs.ts"
import { reconcile } from "../workers/observe/reconcile.ts"
import { isLockHeld, withWorkerLock } from "../workers/store/folder.ts"
import type { SystemError } from "../workers/Workers.ts"

const isUnattended = (id: WorkerId): Effect.Effect<boolean, FileError, Folders> => Effect.negate(isLockHeld(id, "lock"))

export const currentLedger: Effect.Effect<Ledger, EventLogError, EventLog> = Effect.map(
  Effect.flatMap(EventLog, (log) => log.latest),
  ({ events }) => replay(emptyLedger, events),
)

/** The stopped and closed workers that no process is spawning, resuming or closing. */
export const goneWorkers: Effect.Effect<ReadonlyArray<WorkerRecord>, SystemError, Observing> = Effect.flatMap(
  reconcile(() => true),
  (seen) =>
    Effect.filter(
      seen.flatMap(({ record, isForeign }) => (isGone(record) && !isForeign ? record : [])),
      ({ session_id }) => isUnattended(session_id),
    ),
)

/** The worker folders that the log knows nothing of, or no longer. */
export const orphanFolders: Effect.Effect<
  ReadonlyArray<WorkerId>,
  EventLogError | FileError,
  Folders | EventLog
> = Effect.gen(function* () {
  const folders = yield* (yield* FileReader).list(`${(yield* Settings).home}/workers`)
  const ids = folders.filter(({ name, kind }) => kind === "directory" && /^[\da-f]{8}$/.test(name))
  const unattended = yield* Effect.filter(
    ids.map(({ name }) => WorkerId.make(name)),
    isUnattended,
  )
  // Read last: a spawn logs its worker before it frees the lock.
  const { entries } = yield* currentLedger
  return unattended.filter((id) => !entries.has(id))
})

export const isUnchanged = ({
  session_id,
  worker_state,
  state_since,
}: WorkerRecord): Effect.Effect<boolean, EventLogError, SessionRegistry> =>
  Effect.map(
    Effect.flatMap(SessionRegistry, ({ list }) => list),
    (records) =>
      records.some(
        (now) => now.session_id === session_id && now.worker_state === worker_state && now.state_since === state_since,
      ),
  )

/** Repairs under the worker's lock, unless someone resumed it since it was examined. */
export const whileGone = <E, R>(
  record: WorkerRecord,
  repair: Effect.Effect<unknown, E, R>,
): Effect.Effect<void, E | SystemError, R | Folders | SessionRegistry> =>
  Effect.asVoid(withWorkerLock(record.session_id, Effect.whenEffect(repair, isUnchanged(record))))

/** Repairs under the folder's lock, unless a spawn logged its worker since it was examined. */
export const whileOrphan = <E, R>(
  id: WorkerId,
  repair: Effect.Effect<unknown, E, R>,
): Effect.Effect<void, E | SystemError, R | Folders | EventLog> => {
  const isOrphan = Effect.map(currentLedger, ({ entries }) => !entries.has(id))
  return Effect.asVoid(withWorkerLock(id, Effect.whenEffect(repair, isOrphan)))
}
