import type { EventLogError, FileError, ProcessError } from "@muster/contracts"
import { Array, Effect, Predicate } from "effect"
import { ownership } from "../agents/Agents.ts"
import { isSameProcess } from "../processes/ownership.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isGone } from "../registry/states.ts"
import { Settings } from "../settings/Settings.ts"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host } from "../system/Host.ts"
import { type Ownership, type ProcessInfo, ProcessTracker, WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import type { Observing, WorkersDependencies } from "../workers/needs.ts"
import type { SystemError } from "../workers/Workers.ts"
import { goneWorkers, orphanFolders, whileGone, whileOrphan } from "./atRest.ts"
import { about, type Check, type Diagnosis, orOk, problem, type Repair, warning } from "./diagnosis.ts"

const SHOWN = 8

/** Names only: arguments may hold secrets. */
const describe = (processes: ReadonlyArray<ProcessInfo>): string =>
  someOf(
    processes.map(({ identity, argv }) => `${identity.pid} (${argv[0]?.split(/\s/)[0]?.split("/").at(-1)})`),
    SHOWN,
  )

/** Two homes know the same ids when one was copied from the other, or both imported one log. */
const isOfAnotherHome = ({
  identity,
}: ProcessInfo): Effect.Effect<boolean, FileError | ProcessError, FileReader | ProcessTracker | Settings> =>
  Effect.gen(function* () {
    const reader = yield* FileReader
    const { env } = yield* (yield* ProcessTracker).inspect(identity.pid)
    if (env[WORKER_VARIABLE] === undefined || env.MUSTER_HOME === undefined) return false
    const real = (path: string): Effect.Effect<string, FileError> =>
      Effect.map(reader.realPath(path), (found) => found ?? path)
    return (yield* real(env.MUSTER_HOME)) !== (yield* real((yield* Settings).home))
  })

/** Such as a tmux server that a worker started, or an agent that was adopted since. */
const carriesLiveWork = ({
  identity,
}: ProcessInfo): Effect.Effect<boolean, EventLogError | ProcessError, Host | ProcessTracker | SessionRegistry> =>
  Effect.gen(function* () {
    const live = (yield* (yield* SessionRegistry).list)
      .filter((record) => !isGone(record))
      .flatMap(({ process, agent_process }) => [process, agent_process].filter(Predicate.isNotNull))
    const tree = yield* (yield* ProcessTracker).tree(identity)
    const { pid } = yield* Host
    return tree.some(
      (below) => below.identity.pid === pid || live.some((process) => isSameProcess(process, below.identity)),
    )
  })

const leftoversOf = (
  { workerId, roots }: Ownership,
  whose: string,
  guarded: (repair: Effect.Effect<unknown, SystemError, WorkersDependencies>) => Repair,
): Effect.Effect<ReadonlyArray<Diagnosis>, SystemError, Observing> =>
  Effect.gen(function* () {
    const tracker = yield* ProcessTracker
    const owner = yield* ownership(workerId, roots)
    const found = yield* tracker.owned(owner)
    if (found.length === 0) return []
    const message = `${whose} left processes running: ${describe(found)}.`
    if (yield* Effect.exists(found, isOfAnotherHome)) {
      return [warning(`${message} Some name another MUSTER_HOME, so they are left alone.`)]
    }
    if (yield* Effect.exists(found, carriesLiveWork)) {
      return [warning(`${message} A live worker or this command runs in them, so they are left alone.`)]
    }
    return [problem(message, guarded(tracker.terminate(owner)))]
  }).pipe(Effect.map(Array.map((diagnosis) => about(workerId, diagnosis))))

export const checkProcesses: Check = Effect.gen(function* () {
  const ofWorkers = yield* Effect.forEach(yield* goneWorkers, (record) => {
    // An adopted pane's shell is the user's.
    const roots = [record.adopted ? null : record.process, record.agent_process].filter(Predicate.isNotNull)
    const whose = `${record.name} (${record.worker_state})`
    return leftoversOf({ workerId: record.session_id, roots }, whose, (repair) => whileGone(record, repair))
  })
  const ofFolders = yield* Effect.forEach(yield* orphanFolders, (workerId) =>
    leftoversOf({ workerId, roots: [] }, `The former worker ${workerId}`, (repair) => whileOrphan(workerId, repair)),
  )
  return orOk([...ofWorkers, ...ofFolders].flat(), "No closed or stopped worker left any running.")
})
