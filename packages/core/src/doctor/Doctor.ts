import type { DoctorReport } from "@muster/contracts"
import { Context, type Effect } from "effect"

export interface DoctorOptions {
  /** Also put right what is `fixable`. It ends only processes that are provably ours, and deletes no work. */
  readonly fix?: boolean
}

/** Checks the agents, the tools, the settings, the log, and what crashes left behind. */
export class Doctor extends Context.Tag("muster/Doctor")<
  Doctor,
  {
    /** Never fails: a check or a repair that can't run is a finding too. */
    readonly examine: (options?: DoctorOptions) => Effect.Effect<DoctorReport>
  }
>() {}
