import { Schema } from "effect"
import { failure } from "../advice.ts"
import type { Worker } from "../workers/worker.ts"

/** Another computer with its own muster, and whether it answered just now. */
export const Machine = Schema.Struct({
  name: Schema.String,
  /** What `ssh` is given. */
  destination: Schema.String,
  reachable: Schema.Boolean,
  /** Of its muster. Null unless it is reachable. */
  version: Schema.NullOr(Schema.String),
  /** Why it isn't reachable, and what to do. */
  problem: Schema.NullOr(Schema.String),
})
export type Machine = typeof Machine.Type

/** The machines that were added. This one is not among them. */
export const MachineList = Schema.Struct({ machines: Schema.Array(Machine) })
export type MachineList = typeof MachineList.Type

/** What a person calls a worker: its name, or `name@machine`. */
export const fullName = ({ name, machine }: Pick<Worker, "name" | "machine">): string =>
  machine ? `${name}@${machine}` : name

/** A machine gave no answer. */
export class MachineError extends Schema.TaggedError<MachineError>()("MachineError", {
  machine: Schema.String,
  /** Only after `Broken` and `BadAnswer` may the machine have acted. */
  reason: Schema.Literal("NoRoute", "KeyRefused", "HostKey", "NoMuster", "TooOld", "NoAnswer", "Broken", "BadAnswer"),
  ...failure,
}) {}
