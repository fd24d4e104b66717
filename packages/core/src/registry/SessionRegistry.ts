import type {
  EventLogError,
  RecoveryReport,
  WorkerEventType,
  WorkerNotFoundError,
  WorkerRecord,
} from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { RecoverableEvent } from "../log/ledger.ts"

export interface WorkerChange {
  readonly type: WorkerEventType
  /** The whole record after the change. */
  readonly record: WorkerRecord
  /** Facts of this event alone, such as `at` and `outcome`. They are logged, but aren't part of the record. */
  readonly details?: EventDetails
}

export interface EventDetails {
  /** When the agent signalled it. */
  readonly at?: string
  /** On the `worker_idle` that ends a turn, and the `worker_stopped` that cuts one off. */
  readonly outcome?: "completed" | "failed" | "interrupted"
  readonly reason?: string
  /** The `requestId` of the dialog that was approved, denied or answered. */
  readonly request?: string
}

export type { RecoverableEvent }

/** The workers, as folded from the log. Each call first catches up with what other processes appended. */
export class SessionRegistry extends Context.Tag("muster/SessionRegistry")<
  SessionRegistry,
  {
    /** Oldest first, recently closed ones included. */
    readonly list: Effect.Effect<ReadonlyArray<WorkerRecord>, EventLogError>
    /** By id, name, terminal id or unique id prefix. Open workers come before closed ones. */
    readonly resolve: (ref: string) => Effect.Effect<WorkerRecord, WorkerNotFoundError | EventLogError>
    /** Runs `decide` on the current records while no one else can change them, and logs its changes. */
    readonly update: <E>(
      decide: (records: ReadonlyArray<WorkerRecord>) => Effect.Effect<ReadonlyArray<WorkerChange>, E>,
    ) => Effect.Effect<ReadonlyArray<WorkerChange>, E | EventLogError>
    /** Adds the workers of another log. Known workers win, so repeating it changes nothing. */
    readonly recoverFromEvents: (
      snapshot: RecoverableEvent | null,
      events: ReadonlyArray<RecoverableEvent>,
    ) => Effect.Effect<RecoveryReport, EventLogError>
  }
>() {}
