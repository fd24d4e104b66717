import type { EventLogError, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { agentHome, allAgents, ownership } from "../../agents/Agents.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { isOpen } from "../../registry/states.ts"
import { FileLock } from "../../system/FileLock.ts"
import { Host } from "../../system/Host.ts"
import { makePrivateFolder, removePrivate } from "../../system/privateFiles.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { ProcessTracker, WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { endRunner } from "../../workers/messages/runner.ts"
import { Workers } from "../../workers/Workers.ts"
import { SwarmCommand } from "../needs.ts"
import { logText } from "./log.ts"
import { readMembers, rememberSession } from "./members.ts"
import { lockOf, openRun, type Run } from "./Run.ts"

/** Marks what the `before` and `after` commands start. */
export const commandsMark = (run: Run): string => `swarm-${run.id}`
const guardMark = (run: Run): string => `swarm-guard-${run.id}`

const workersOf = (run: Run): Effect.Effect<ReadonlyArray<WorkerRecord>, EventLogError, SessionRegistry> =>
  Effect.flatMap(SessionRegistry, ({ list }) =>
    Effect.map(list, (all) => all.filter((one) => one.swarm?.id === run.id)),
  )

/** The run's workers that are not closed. */
export const openWorkers: typeof workersOf = (run) => Effect.map(workersOf(run), (all) => all.filter(isOpen))

/** Ends one agent, and saves the session that it was in. */
export const closeWorker = Effect.fnUntraced(function* (run: Run, record: WorkerRecord) {
  const { worker } = yield* (yield* Workers).close(record.session_id, { force: true })
  if (worker.swarm === null) return
  const { instanceId: id, instance: name, caller } = worker.swarm
  yield* rememberSession(run, { id, name, caller }, worker.sessionId)
})

/** Ends every agent of the run. One that can't be ended doesn't spare the others. */
export const closeWorkers = Effect.fnUntraced(function* (run: Run) {
  // Until its caller is gone, a connection can still start another worker.
  for (let open = yield* openWorkers(run); open.length > 0; open = yield* openWorkers(run)) {
    const closing = open.map((record) => Effect.either(closeWorker(run, record)))
    yield* Effect.all(yield* Effect.all(closing, { concurrency: "unbounded" }))
  }
})

const endMarked = Effect.fnUntraced(function* (mark: string) {
  yield* (yield* ProcessTracker).terminate(yield* ownership(mark))
})

const removeFilesInHomes = Effect.fnUntraced(function* (run: Run) {
  const members = yield* readMembers(run)
  for (const agent of yield* allAgents) {
    const own = members.filter(({ name }) =>
      run.definition.instances.some((one) => one.name === name && one.agent === agent.name),
    )
    const home = yield* agentHome(agent)
    yield* Effect.forEach(
      own.flatMap(({ id }) => agent.swarm?.filesInHome?.({ home, instanceId: id }) ?? []),
      removePrivate,
    )
  }
})

/** Ends all that the run started, but for its guard. */
export const endProcesses = Effect.fnUntraced(function* (run: Run) {
  yield* Effect.all([closeWorkers(run), endMarked(commandsMark(run))], { concurrency: 2, mode: "either" }).pipe(
    Effect.flatMap(Effect.all),
  )
  // A connection that is ended in the middle of a task leaves it to a runner, perhaps after that worker's close.
  yield* Effect.forEach(yield* workersOf(run), ({ session_id }) => endRunner(session_id))
  yield* removePrivate(`${run.folder}/pids`)
  yield* makePrivateFolder(`${run.folder}/pids`)
  yield* removeFilesInHomes(run)
})

export const endGuard = (run: Run): ReturnType<typeof endMarked> => endMarked(guardMark(run))

/** Keeps a process waiting, until the scope closes, that cleans up if this one is killed. Hold the run's lock first. */
export const postGuard = Effect.fnUntraced(function* (run: Run) {
  const { program, args } = yield* SwarmCommand
  const env = { ...(yield* Host).env, [WORKER_VARIABLE]: guardMark(run) }
  const argv = [program, ...args, "guard", "--run", run.folder]
  yield* Effect.acquireRelease(
    (yield* ProcessLauncher).detach({ argv, env }, { stderr: `${run.folder}/session.log` }),
    () => Effect.ignoreLogged(endGuard(run)),
  )
})

/**
 * Waits until the run's `muster swarm` has died, then ends all that it left.
 * Connections can't do this alone: main may have none, and `before` commands can leave servers running.
 */
export const guardRun = Effect.fn("guardRun")(function* (folder: string) {
  const run = yield* openRun(folder)
  yield* (yield* FileLock).acquire(lockOf(run))
  const closed = (yield* workersOf(run)).filter((record) => !isOpen(record))
  // The kill may have come between a worker's close being logged and its processes being ended.
  const finishing = Effect.forEach(closed, ({ session_id }) => endMarked(session_id), { concurrency: "unbounded" })
  yield* Effect.all([endProcesses(run), finishing], { concurrency: 2 })
  yield* logText(run, "The run was killed. Its agents have been ended.", "WARN")
}, Effect.scoped)
