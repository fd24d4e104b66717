import type { CursorPrunedError, Finding, TaskStoreError, WorktreeError } from "@muster/contracts"
import type { Effect } from "effect"
import type { TaskStore } from "../tasks/TaskStore.ts"
import type { WorkersDependencies } from "../workers/needs.ts"
import type { SystemError } from "../workers/Workers.ts"

/** A finding, with the way to put it right if there is a safe one. */
export interface Diagnosis extends Pick<Finding, "status" | "message"> {
  readonly repair?: Repair
  /** What it is about, by which it is looked for again after its repair. Default: the message. */
  readonly subject?: string
}

export type DoctorDependencies = WorkersDependencies | TaskStore

export type Check = Effect.Effect<
  ReadonlyArray<Diagnosis>,
  SystemError | WorktreeError | CursorPrunedError | TaskStoreError,
  DoctorDependencies
>

export type Repair = Effect.Effect<void, SystemError | WorktreeError, WorkersDependencies>

export const ok = (message: string): Diagnosis => ({ status: "ok", message })

export const warning = (message: string, repair?: Diagnosis["repair"]): Diagnosis => ({
  status: "warning",
  message,
  repair,
})

export const problem = (message: string, repair?: Diagnosis["repair"]): Diagnosis => ({
  status: "problem",
  message,
  repair,
})

export const about = (subject: string, diagnosis: Diagnosis): Diagnosis => ({ ...diagnosis, subject })

export const orOk = (found: ReadonlyArray<Diagnosis>, message: string): ReadonlyArray<Diagnosis> =>
  found.length > 0 ? found : [ok(message)]
