import type { WorkerEventType, WorkerId, WorkerNotFoundError, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { Task } from "./context.ts"
import { type EventDetails, SessionRegistry } from "../registry/SessionRegistry.ts"

export const idOf = (ref: string): Task<WorkerId, WorkerNotFoundError> =>
  Effect.map(
    Effect.flatMap(SessionRegistry, (registry) => registry.resolve(ref)),
    ({ session_id }) => session_id,
  )

/** Logs a change that muster itself makes to a worker, on top of its current record. */
export const amend = (
  id: WorkerId,
  patch: Partial<WorkerRecord>,
  type: WorkerEventType = "worker_updated",
  details?: EventDetails,
): Task<void> =>
  Effect.flatMap(SessionRegistry, (registry) =>
    registry.update((records) =>
      Effect.succeed(
        records
          .filter(({ session_id }) => session_id === id)
          .map((record) => ({ type, record: { ...record, ...patch }, details })),
      ),
    ),
  ).pipe(Effect.asVoid)
