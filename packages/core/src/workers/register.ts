import { type NameTakenError, TooManyWorkersError, type WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import type { Task } from "./context.ts"
import { claimName, isOpen } from "./names.ts"
import { SessionRegistry } from "./SessionRegistry.ts"

/** Stopped workers use nothing, and a swarm has its own limit. */
const counts = (record: WorkerRecord): boolean =>
  isOpen(record) && record.worker_state !== "stopped" && record.swarm === null

/** Logs a worker as open, if its name is free and there is room for it. With no name given it gets one. */
export const register = (
  type: "worker_started" | "worker_resumed",
  record: WorkerRecord,
  wantedName: string | undefined,
): Task<WorkerRecord, NameTakenError | TooManyWorkersError> =>
  Effect.gen(function* () {
    const { max_workers } = yield* (yield* Settings).current
    const [change] = yield* (yield* SessionRegistry).update((records) =>
      Effect.gen(function* () {
        const others = records.filter(({ session_id }) => session_id !== record.session_id)
        const name = yield* claimName(wantedName, others)
        if (counts(record) && others.filter(counts).length >= max_workers) {
          return yield* new TooManyWorkersError({
            message: `${max_workers} workers are running, which is the limit. Close some, or raise max_workers.`,
          })
        }
        return [{ type, record: { ...record, name } }]
      }),
    )
    return change?.record ?? record
  })
