import type { CursorPrunedError, Finding, WorktreeError } from "@muster/contracts"
import type { Task } from "../workers/context.ts"

/** A finding, with the way to put it right if there is a safe one. */
export interface Diagnosis extends Pick<Finding, "status" | "message"> {
  readonly repair?: Task<void, WorktreeError>
}

export type Check = Task<ReadonlyArray<Diagnosis>, WorktreeError | CursorPrunedError>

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

export const orOk = (found: ReadonlyArray<Diagnosis>, message: string): ReadonlyArray<Diagnosis> =>
  found.length > 0 ? found : [ok(message)]
