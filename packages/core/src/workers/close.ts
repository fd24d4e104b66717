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
import { endRunner } from "./delivery/deliver.ts"
import { folderOf, replies, withWorkerLock } from "./folder.ts"
import { interrupted } from "./observe/Ledger.ts"
import { glance, type Observation, settledId } from "./observe/reconcile.ts"
import { giveUp, queuedMessages } from "./outbox.ts"
import { amend } from "./records.ts"
import { commandFor, refuse } from "./refusals.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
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

const releaseWorktree = (
  record: WorkerRecord,
  options: { discard?: boolean; dropEmptyBranch?: boolean },
): Task<WorktreeRelease | null, WorktreeError> => {
  const worktree = worktreeOf(record)
  return worktree
    ? Effect.flatMap(Worktrees, (worktrees) => worktrees.release(worktree, options))
    : Effect.succeed(null)
}

/** The close is logged first, so that whoever comes after a crash knows to finish it. Tells of unsent messages. */
const logClosed = (
  seen: Observation,
  patch: Partial<WorkerRecord> = {},
  reason?: string,
): Task<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    const { session_id: id, open_turn, name } = seen.record
    for (const message of seen.messages)
      if (message.attempt && !seen.unreadable) yield* confirm({ ...seen, pane: undefined }, message, message.attempt)
    const unsent = yield* Effect.forEach(yield* queuedMessages(id), (message) =>
      giveUp(id, message, `${name} was closed before a queued message went.`),
    )
    if (open_turn !== null) yield* replies.write(id, open_turn, interrupted())
    const closed = { worker_state: "closed", state_since: yield* nowIso, waiting_for: null, open_turn: null } as const
    yield* amend(id, { ...closed, ...patch }, "worker_closed", { reason })
    ;(yield* WorkersRuntime).traces.delete(id)
    return unsent
  })

/** Why it closes only by force, and the command that would end that. */
const objectionTo = ({ worker: { state, queued }, record }: Observation): readonly [string, string] | undefined => {
  const queue = queued.length > 0 ? ", with messages queued" : ""
  if (state === "waiting")
    return record.open_turn === null ? undefined : [`needs a person in the middle of a turn${queue}`, "status"]
  if (state === "busy" || record.open_turn !== null) return [`is busy${queue}`, "wait"]
  if (queue === "") return undefined
  if (state === "stopped") return [`is stopped${queue}`, "resume"]
  return state === "idle" ? [`is idle${queue}`, "wait"] : undefined
}

const closeLocked = (id: WorkerId, { force, discard }: CloseOptions): Task<CloseResult, ControlError | WorktreeError> =>
  Effect.gen(function* () {
    const seen = yield* glance(id)
    const { worker, record } = seen
    const objection = force ? undefined : objectionTo(seen)
    if (objection !== undefined) {
      const [why, next] = objection
      return yield* refuse(
        worker,
        `${worker.name} ${why}. Run ${commandFor(next, worker)} first, or close it with --force.`,
      )
    }
    const warnings = isOpen(record) ? yield* logClosed(seen) : []
    yield* Effect.andThen(endProcesses(record), endRunner(id))
    const worktree = yield* releaseWorktree(record, { discard })
    // The agent may have switched branches, and a resume should go on where it was.
    if (worktree && worktree.branch !== record.worktree_branch) yield* amend(id, { worktree_branch: worktree.branch })
    return { worker: (yield* glance(id)).worker, worktree, warnings }
  }).pipe(Effect.uninterruptible)

export const close = (ref: string, options: CloseOptions = {}): Task<CloseResult, ControlError | WorktreeError> =>
  Effect.gen(function* () {
    const id = yield* settledId(ref)
    // A runner that hangs may hold the worker's lock.
    if (options.force) yield* endRunner(id)
    return yield* withWorkerLock(id, closeLocked(id, options))
  })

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
