import type { Confinement, Program } from "@muster/core"

/** What the warden is to run. This file and all that the warden imports do without Effect, so that it starts at once. */

export const COMMISSION_VARIABLE = "MUSTER_SANDBOX_COMMISSION"

export interface Commission extends Confinement {
  /** The paths of bubblewrap or `sandbox-exec`, and of git, found before any contained program could have a say. */
  readonly tool: string
  readonly git: string | undefined
  /** Variables for the program alone, and for the warden alone. */
  readonly inside: Required<Program>["env"]
  readonly outside: Required<Program>["env"]
}

/** What the warden tells its other half, which runs inside: first what to open, then to start, and then of signals. */
export type Order =
  | { readonly kind: "open"; readonly ports: ReadonlyArray<number> }
  | {
      readonly kind: "start"
      readonly argv: ReadonlyArray<string>
      readonly env: NodeJS.ProcessEnv
      /** Runs once the program has ended. */
      readonly last: ReadonlyArray<string> | undefined
    }
  | { readonly kind: "signal"; readonly signal: NodeJS.Signals }

export const SIGNALS: ReadonlyArray<NodeJS.Signals> = ["SIGINT", "SIGTERM", "SIGHUP"]
