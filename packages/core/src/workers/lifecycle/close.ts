import {
  advise,
  type CloseOptions,
  type CloseResult,
  EventLogError,
  FileError,
  type Notice,
  SettingsError,
  type WorkerId,
  type WorkerRecord,
  type WorktreeError,
  type WorktreeRelease,
} from "@muster/contracts"
import { Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { isOpen } from "../../registry/states.ts"
import { Settings } from "../../settings/Settings.ts"
import { withDeadline, withoutDeadline } from "../../system/patience.ts"
import { removePrivate } from "../../system/privateFiles.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { TerminalBackend } from "../../system/TerminalBackend.ts"
import { nowIso } from "../../time.ts"
import { Worktrees } from "../../worktrees/Worktrees.ts"
import { deliveryStateOf } from "../messages/deliver.ts"
import { endRunner } from "../messages/runner.ts"
import type { Folders, Observing } from "../needs.ts"
import { readWorker, settledId } from "../observe/reconcile.ts"
import { refuse } from "../refusals.ts"
import { runtimeOf } from "../runtimes/choose.ts"
import type { Observation } from "../runtimes/WorkerRuntime.ts"
import { folderOf, replies, withWorkerLock } from "../store/folder.ts"
import { interrupted } from "../store/Ledger.ts"
import { giveUpAll, settle } from "../store/outbox.ts"
import { amend } from "../store/records.ts"
import { worktreeOf } from "../view.ts"
import type { ControlError, LookupError, SystemError } from "../Workers.ts"

/** How long a close by force waits for locks, before it ends the agent without them. */
const FORCE_PATIENCE = "15 seconds"

/** Ends the worker's agent, all that it started, and its runner. */
const stop = (record: WorkerRecord): Effect.Effect<void, SystemError, Agents | ProcessTracker | TerminalBackend> =>
  Effect.flatMap(runtimeOf(record), (runtime) =>
    Effect.andThen(runtime.stop(record), endRunner(record.session_id)),
  ).pipe(Effect.asVoid)

/** The folder of a worktree that was removed is free, so by now it may be a later worker's. */
const releaseWorktree = (
  record: WorkerRecord,
  options: { discard?: boolean; dropEmptyBranch?: boolean },
): Effect.Effect<WorktreeRelease | null, WorktreeError | EventLogError, SessionRegistry | Worktrees> =>
  Effect.gen(function* () {
    const worktree = worktreeOf(record)
    // An open one counts whatever its time, as the clock may have been set back.
    const isLater = (other: WorkerRecord): boolean =>
      other.created_at > record.created_at || (isOpen(other) && other.session_id !== record.session_id)
    const isTaken = (yield* (yield* SessionRegistry).list).some(
      (other) => other.worktree_path === record.worktree_path && isLater(other) && !other.abandoned,
    )
    return worktree && !isTaken ? yield* (yield* Worktrees).release(worktree, options) : null
  })

/** The close is logged first, so that whoever comes after a crash knows to finish it. */
const logClosed = (
  seen: Observation,
  patch: Partial<WorkerRecord> = {},
  reason?: string,
): Effect.Effect<void, SystemError, Agents | Folders | SessionRegistry> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn } = seen.record
    const sent = seen.unreadable ? [] : (yield* deliveryStateOf(yield* runtimeOf(seen.record), seen)).outbox
    for (const { message, trail } of sent)
      if (trail?.kind === "recorded") yield* settle(id, message, { turn: trail.turn })
    if (open_turn !== null) yield* replies.write(id, open_turn, interrupted())
    const closed = { worker_state: "closed", state_since: yield* nowIso, waiting_for: null, open_turn: null } as const
    yield* amend(id, { ...closed, ...(open_turn !== null && { last_turn: open_turn }), ...patch }, "worker_closed", {
      reason,
    })
  })

/** Why it closes only by force, and the command that would end that. */
const objectionTo = ({ worker: { state, queued }, record }: Observation): readonly [string, string] | undefined => {
  const queue = queued.length > 0 ? ", with messages queued" : ""
  if (state === "waiting")
    return record.open_turn === null ? undefined : [`needs a person in the middle of a turn${queue}`, "status"]
  if (state === "busy" || record.open_turn !== null) return [`is busy${queue}`, "wait"]
  if (queue === "") return undefined
  if (state === "stopped" || queued.every(({ held }) => held)) return [`is ${state}${queue}`, "resume"]
  return state === "idle" ? [`is idle${queue}`, "wait"] : undefined
}

const closeLocked = (
  id: WorkerId,
  { force, discard }: CloseOptions,
): Effect.Effect<CloseResult, ControlError | WorktreeError, Observing> =>
  Effect.gen(function* () {
    const seen = yield* readWorker(id, { closely: true, mustLog: true })
    const { worker, record } = seen
    const objection = force ? undefined : objectionTo(seen)
    if (objection !== undefined) {
      const [why, next] = objection
      const anyway = advise("close", worker, { options: { force: true }, to: "close it anyway" })
      return yield* refuse(worker, `${worker.name} ${why}.`, advise(next, worker, { to: "see to that first" }), anyway)
    }
    if (isOpen(record)) yield* logClosed(seen)
    const warnings = yield* giveUpAll(id, record.name)
    yield* stop(record)
    const worktree = record.abandoned ? null : yield* withoutDeadline(releaseWorktree(record, { discard }))
    // The agent may have switched branches, and a resume should go on where it was.
    if (worktree && worktree.branch !== record.worktree_branch) yield* amend(id, { worktree_branch: worktree.branch })
    const own = record.entered_worktree
      ? [`${record.name} worked in ${record.entered_worktree}, a worktree of its own, which stays.`]
      : []
    return { worker: (yield* readWorker(id)).worker, worktree, warnings: [...warnings, ...own] }
  }).pipe(Effect.uninterruptible)

const unfinished = (record: WorkerRecord, cause: Notice): Notice => ({
  message: `${record.name}'s processes were ended, but its close isn't finished. ${cause.message}`,
  advice: [
    { action: "close", worker: isOpen(record) ? record.name : record.session_id, to: "finish it, once that is mended" },
  ],
})

/** Ending an agent doesn't depend on writing. The worker then shows as it is, and keeps its worktree and its queue. */
const endUnlogged = (
  id: WorkerId,
  { force }: CloseOptions,
  cause: EventLogError | FileError,
): Effect.Effect<CloseResult, SystemError, Observing> =>
  Effect.gen(function* () {
    const seen = yield* readWorker(id, {})
    // Its spawn was undone meanwhile, and the lock went with its folder.
    if (seen.record.abandoned) return { worker: seen.worker, worktree: null, warnings: [] }
    // Whoever holds the worker's lock may be in the middle of something.
    const isInUse = cause._tag === "FileError" && cause.path === `${yield* folderOf(id)}/lock`
    const ends = force || !(isInUse || objectionTo(seen))
    if (ends) yield* stop(seen.record)
    const byForce = advise("close", seen.worker, { options: { force: true }, to: "end its processes all the same" })
    const notice = ends ? unfinished(seen.record, cause) : { message: cause.message, advice: [byForce] }
    return yield* cause._tag === "FileError"
      ? new FileError({ path: cause.path, ...notice })
      : new EventLogError({ reason: cause.reason, ...notice })
  })

/** A slip in the settings must not keep an agent running. Nothing is logged, as that would go by guessed settings. */
const endDespite = (ref: string, cause: SettingsError): Effect.Effect<never, LookupError, Observing> =>
  Effect.gen(function* () {
    const record = yield* (yield* SessionRegistry).resolve(ref)
    if (!isOpen(record)) return yield* cause
    yield* stop(record)
    return yield* new SettingsError(unfinished(record, cause))
  })

/** A spawn holds the worker's lock while its worktree is set up, and undoes itself once that fails. */
const endSetUp = (id: WorkerId): Effect.Effect<void, SystemError, ProcessTracker | SessionRegistry> =>
  Effect.gen(function* () {
    const record = (yield* (yield* SessionRegistry).list).find(({ session_id }) => session_id === id)
    if (record?.worker_state === "starting" && record.process === null)
      yield* (yield* ProcessTracker).terminate({ workerId: id, roots: [] })
  })

export const close = (
  ref: string,
  options: CloseOptions = {},
): Effect.Effect<CloseResult, ControlError | WorktreeError, Observing> =>
  Effect.gen(function* () {
    if (options.force) yield* Effect.catchAll(Settings.current, (cause) => endDespite(ref, cause))
    const id = yield* settledId(ref)
    // A runner that hangs may hold the worker's lock.
    if (options.force) yield* Effect.andThen(endRunner(id), endSetUp(id))
    return yield* withWorkerLock(id, closeLocked(id, options)).pipe(
      withDeadline(options.force ? FORCE_PATIENCE : undefined),
      Effect.catchTag("EventLogError", "FileError", (cause) => endUnlogged(id, options, cause)),
    )
  })

/** Undoes a spawn that failed. The worker's folder goes last, so while that is there, there may be more to undo. */
export const abandon = (id: WorkerId): Effect.Effect<void, WorktreeError | SystemError, Observing> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const isLogged = (yield* (yield* SessionRegistry).list).some(({ session_id }) => session_id === id)
      if (isLogged) {
        const seen = yield* readWorker(id)
        if (!seen.record.abandoned)
          yield* Effect.tapError(logClosed(seen, { abandoned: true }, "spawn_failed"), () => stop(seen.record))
        yield* stop(seen.record)
        yield* releaseWorktree(seen.record, { dropEmptyBranch: true })
      }
      yield* removePrivate(yield* folderOf(id))
    }),
  )
