import {
  advise,
  type EventLogError,
  LaunchError,
  NameTakenError,
  type SettingsError,
  TooManyWorkersError,
  type WorkerRecord,
} from "@muster/contracts"
import { Effect } from "effect"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { isGone, isOpen } from "../../registry/states.ts"
import { Settings } from "../../settings/Settings.ts"
import { CHECK_PORT, PORTS_EACH } from "../../worktrees/commands.ts"
import { claimName, TASK_KEY } from "../names.ts"

const runs = (record: WorkerRecord): boolean => !isGone(record)

/** It has no process, and would otherwise let the tasks that wait for a person use up a night's room. */
const isRestingTask = ({ spawn_key, mode, worker_state }: WorkerRecord): boolean =>
  spawn_key?.startsWith(TASK_KEY) === true && mode !== "terminal" && worker_state === "idle"

/** Stopped workers use nothing, a swarm has its own limit, and a reviewer must find room among the work that awaits it. */
export const counts = (record: WorkerRecord): boolean =>
  runs(record) && record.swarm === null && !record.read_only && !isRestingTask(record)

/** A spawn that failed owns nothing, not even its key. */
export const hasKey =
  (key: string) =>
  ({ spawn_key, abandoned }: WorkerRecord): boolean =>
    spawn_key === key && !abandoned

/** Two agents in one session would write over each other's history. */
export const checkNoHolder = (
  { session_id: id, agent_session_id: session }: WorkerRecord,
  records: ReadonlyArray<WorkerRecord>,
): Effect.Effect<void, LaunchError> => {
  const holder = records.find((other) => other.agent_session_id === session && other.session_id !== id)
  if (session === null || holder === undefined) return Effect.void
  return new LaunchError({
    message: `Session ${session} is open elsewhere: it belongs to the worker ${holder.name}.`,
    advice: [
      advise(runs(holder) ? "send" : "resume", holder, { to: "go on there" }),
      advise("close", holder, { to: "free the session" }),
    ],
  })
}

/** Its own again if that is free. A stopped worker keeps its ports, since its servers may still run. */
const freePort = ({ port }: WorkerRecord, others: ReadonlyArray<WorkerRecord>): number => {
  const taken = new Set(others.filter(isOpen).map((other) => other.port))
  if (port !== undefined && !taken.has(port)) return port
  let free = CHECK_PORT + PORTS_EACH
  while (taken.has(free)) free += PORTS_EACH
  return free
}

/** Logs a worker as open, if its name and session are free and there is room for it. With no name given it gets one. */
export const register = (
  type: "worker_started" | "worker_resumed",
  record: WorkerRecord,
  wantedName: string | undefined,
): Effect.Effect<
  WorkerRecord,
  LaunchError | NameTakenError | TooManyWorkersError | EventLogError | SettingsError,
  SessionRegistry | Settings
> =>
  Effect.gen(function* () {
    const { max_workers } = yield* Settings.current
    const [change] = yield* (yield* SessionRegistry).update((records) =>
      Effect.gen(function* () {
        const others = records.filter(({ session_id }) => session_id !== record.session_id)
        const { spawn_key } = record
        if (spawn_key !== undefined && others.some(hasKey(spawn_key)))
          return yield* new NameTakenError({ message: "Another worker was spawned with this key." })
        const name = yield* claimName(wantedName, others)
        yield* checkNoHolder(record, others.filter(runs))
        if (counts(record) && others.filter(counts).length >= max_workers) {
          return yield* new TooManyWorkersError({
            message: `${max_workers} workers are running, which is the limit. Close some, or raise max_workers.`,
          })
        }
        return [{ type, record: { ...record, name, port: freePort(record, others) } }]
      }),
    )
    return change?.record ?? record
  })
