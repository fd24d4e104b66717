import type { CloseResult, WorkerId, WorkerRecord, WorktreeError, WorktreeRelease } from "@muster/contracts"
import { Effect, Predicate } from "effect"
import { isOpen } from "../registry/states.ts"
import { removePrivate } from "../system/privateFiles.ts"
import { ProcessTracker } from "../system/ProcessTracker.ts"
import { TerminalBackend } from "../system/TerminalBackend.ts"
import { nowIso } from "../time.ts"
import { Worktrees } from "../worktrees/Worktrees.ts"
import { type Task, WorkersRuntime } from "./context.ts"
import { confirm } from "./delivery/confirm.ts"
import { runnerMark } from "./delivery/deliver.ts"
import { folderOf, replies, withWorkerLock } from "./folder.ts"
import { interrupted } from "./observe/Ledger.ts"
import { glance, type Observation, settledId } from "./observe/reconcile.ts"
import { giveUp, queuedMessages } from "./outbox.ts"
import { amend } from "./records.ts"
import { commandFor, refuse } from "./refusals.ts"
import { SessionRegistry } from "./SessionRegistry.ts"
import { worktreeOf } from "./view.ts"
import type { CloseOptions, ControlError } from "./Workers.ts"

/** Ends a worker's processes and its pane. An adopted pane's shell is the user's, and stays. */
export const endProcesses = (record: WorkerRecord): Task<void> =>
  Effect.gen(function* () {
    const { session_id: workerId, process, agent_process, adopted, terminal_id, terminal_server } = record
    const [processes, terminal] = [yield* ProcessTracker, yield* TerminalBackend]
    const ownsPane = !adopted && terminal_id !== null && process !== null && (yield* processes.isAlive(process))
    yield* processes.terminate({
      workerId,
      roots: [adopted ? null : process, agent_process].filter(Predicate.isNotNull),
    })
    if (!ownsPane) return
    const pane = (yield* terminal.list(terminal_server)).find(
      ({ id, pid }) => id === terminal_id && pid === process.pid,
    )
    if (pane) yield* terminal.close(pane)
  })

/** A runner would end by itself, but only after a close had returned. */
const endRunner = (id: WorkerId): Task<unknown> =>
  Effect.flatMap(ProcessTracker, ({ terminate }) => terminate({ workerId: runnerMark(id), roots: [] }))

const releaseWorktree = (
  record: WorkerRecord,
  options: { discard?: boolean; dropEmptyBranch?: boolean },
): Task<WorktreeRelease | null, WorktreeError> => {
  const worktree = worktreeOf(record)
  return worktree
    ? Effect.flatMap(Worktrees, (worktrees) => worktrees.release(worktree, options))
    : Effect.succeed(null)
}

/** The close is logged first, so that whoever comes after a crash knows to finish it. */
const logClosed = (seen: Observation, patch: Partial<WorkerRecord> = {}, reason?: string): Task<void> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, name } = seen.record
    for (const message of seen.messages)
      if (message.attempt && !seen.unreadable) yield* confirm({ ...seen, pane: undefined }, message, message.attempt)
    for (const message of yield* queuedMessages(id))
      yield* giveUp(id, message, `${name} was closed before the message went.`)
    if (open_turn !== null) yield* replies.write(id, open_turn, interrupted())
    const closed = { worker_state: "closed", state_since: yield* nowIso, waiting_for: null, open_turn: null } as const
    yield* amend(id, { ...closed, ...patch }, "worker_closed", { reason })
    ;(yield* WorkersRuntime).traces.delete(id)
  })

const objectionTo = ({ worker: { state, queued }, record }: Observation): string | undefined => {
  if (state === "waiting") return record.open_turn === null ? undefined : "is waiting in the middle of a turn"
  if (state === "busy" || record.open_turn !== null) return "is busy"
  return queued.length > 0 && (state === "idle" || state === "stopped") ? "has messages queued" : undefined
}

export const close = (
  ref: string,
  { force, discard }: CloseOptions = {},
): Task<CloseResult, ControlError | WorktreeError> =>
  // A runner that hangs may hold the worker's lock.
  Effect.flatMap(
    Effect.tap(settledId(ref), (id) => (force ? endRunner(id) : Effect.void)),
    (id) =>
      withWorkerLock(
        id,
        Effect.gen(function* () {
          const seen = yield* glance(id)
          const { worker, record } = seen
          const why = force ? undefined : objectionTo(seen)
          if (why !== undefined) {
            const next = commandFor(worker.state === "stopped" ? "resume" : "wait", worker)
            return yield* refuse(worker, `${worker.name} ${why}. Run ${next} first, or close it with --force.`)
          }
          if (isOpen(record)) yield* logClosed(seen)
          yield* Effect.andThen(endProcesses(record), endRunner(id))
          const worktree = yield* releaseWorktree(record, { discard })
          return { worker: (yield* glance(id)).worker, worktree }
        }).pipe(Effect.uninterruptible),
      ),
  )

/** Undoes a spawn that failed. */
export const abandon = (id: WorkerId): Task<void, WorktreeError> =>
  withWorkerLock(
    id,
    Effect.gen(function* () {
      const isLogged = (yield* (yield* SessionRegistry).list).some(({ session_id }) => session_id === id)
      if (isLogged) {
        const seen = yield* glance(id)
        yield* logClosed(seen, { abandoned: true }, "spawn_failed")
        yield* Effect.andThen(endProcesses(seen.record), endRunner(id))
        yield* releaseWorktree(seen.record, { dropEmptyBranch: true })
      }
      yield* removePrivate(yield* folderOf(id))
    }),
  )
