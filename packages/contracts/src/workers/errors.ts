import { Schema } from "effect"
import { failure } from "../advice.ts"
import { FailureCause, Worker } from "./worker.ts"

/** No worker, or more than one, answers to that name. */
export class WorkerNotFoundError extends Schema.TaggedError<WorkerNotFoundError>()("WorkerNotFoundError", {
  ref: Schema.String,
  ...failure,
}) {}

/** An open worker has that name already. */
export class NameTakenError extends Schema.TaggedError<NameTakenError>()("NameTakenError", failure) {}

/** `max_workers` are open already. */
export class TooManyWorkersError extends Schema.TaggedError<TooManyWorkersError>()("TooManyWorkersError", failure) {}

/** The agent or directory is missing, the session is open elsewhere, or the agent exited as it started. */
export class LaunchError extends Schema.TaggedError<LaunchError>()("LaunchError", {
  /** What the agent said is wrong, as for a turn: `account` if it wants a login. */
  reason: Schema.optional(FailureCause),
  ...failure,
}) {}

/** The worker shows a dialog, so nothing was typed. The command line exits 3. */
export class WorkerWaitingError extends Schema.TaggedError<WorkerWaitingError>()("WorkerWaitingError", {
  worker: Worker,
  ...failure,
}) {}

/** The worker's state or mode rules the action out, so nothing was done. */
export class WorkerStateError extends Schema.TaggedError<WorkerStateError>()("WorkerStateError", {
  worker: Worker,
  ...failure,
}) {}

/** The agent did not take a message or a key. */
export class DeliveryError extends Schema.TaggedError<DeliveryError>()("DeliveryError", {
  ...failure,
  /** The `message`, without where the text that was not delivered is kept. */
  reason: Schema.optional(Schema.String),
}) {}
