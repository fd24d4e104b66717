import { Schema } from "effect"
import { Worker } from "./worker.ts"

const message = Schema.String

/** No worker, or more than one, answers to that name. */
export class WorkerNotFoundError extends Schema.TaggedError<WorkerNotFoundError>()("WorkerNotFoundError", {
  ref: Schema.String,
  message,
}) {}

/** An open worker has that name already. */
export class NameTakenError extends Schema.TaggedError<NameTakenError>()("NameTakenError", { message }) {}

/** `max_workers` are open already. */
export class TooManyWorkersError extends Schema.TaggedError<TooManyWorkersError>()("TooManyWorkersError", {
  message,
}) {}

/** The agent or directory is missing, the session is open elsewhere, or the agent exited as it started. */
export class LaunchError extends Schema.TaggedError<LaunchError>()("LaunchError", { message }) {}

/** The worker shows a dialog, so nothing was typed. The command line exits 3. */
export class WorkerWaitingError extends Schema.TaggedError<WorkerWaitingError>()("WorkerWaitingError", {
  worker: Worker,
  message,
}) {}

/** The worker's state or mode rules the action out, so nothing was done. */
export class WorkerStateError extends Schema.TaggedError<WorkerStateError>()("WorkerStateError", {
  worker: Worker,
  message,
}) {}

/** The agent did not take a message or a key. */
export class DeliveryError extends Schema.TaggedError<DeliveryError>()("DeliveryError", { message }) {}
