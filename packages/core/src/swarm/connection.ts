import { InvalidInputError } from "@muster/contracts"
import { Effect } from "effect"
import { FileLock } from "../system/FileLock.ts"
import { findCall, readState, rememberSession, writeState } from "./run/members.ts"
import { announceProcess, instanceOf, lockOf, openRun } from "./run/Run.ts"
import { closeWorker, openWorkers } from "./run/teardown.ts"
import { runTask, type Task } from "./run/turn.ts"

export interface ConnectionOptions {
  /** The run's folder. */
  readonly run: string
  readonly instanceId: string
  /** Checked against the instance's real caller. */
  readonly callingInstanceId?: string
  /** The session to resume, if the run has saved none for the instance. */
  readonly session?: string
}

/** A caller's line to one instance. Its tasks run one at a time, since they share a conversation. */
export const openConnection = Effect.fn("openConnection")(function* (options: ConnectionOptions) {
  const run = yield* openRun(options.run)
  const call = yield* findCall(run, options.instanceId)
  const { member } = call
  const instance = yield* instanceOf(run, member.name)
  if ((options.callingInstanceId ?? member.caller) !== member.caller) {
    const message = `${member.id} is called by ${member.caller}, not by ${options.callingInstanceId}.`
    return yield* new InvalidInputError({ message })
  }
  if (options.session !== undefined && (yield* readState(run, member.id)) === undefined) {
    yield* rememberSession(run, member, options.session)
  }
  yield* announceProcess(run, `mcp_${member.name}`)
  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const dismiss = Effect.gen(function* () {
    const own = (yield* openWorkers(run)).find(({ swarm }) => swarm?.instanceId === member.id)
    if (own !== undefined) yield* closeWorker(run, own)
  })
  return {
    instance,
    task: (task: Task) => inTurn(runTask(run, call, task)),
    session: Effect.map(readState(run, member.id), (state) => state?.session ?? null),
    /** Forgets the conversation, for a restore too. */
    reset: inTurn(Effect.zipRight(dismiss, writeState(run, member, { session: null }))),
    /** Returns once the run's `muster swarm` is gone. */
    runEnded: Effect.scoped(Effect.flatMap(FileLock, (lock) => lock.acquire(lockOf(run)))),
  }
})
