import type { ProcessError, ProcessIdentity } from "@muster/contracts"
import { Context, type Duration, type Effect } from "effect"
import type { Environment } from "./Host.ts"

/** Marks every process of a worker, so that children which leave its tree are still found. */
export const WORKER_VARIABLE = "MUSTER_WORKER_ID"

export interface ProcessInfo {
  readonly identity: ProcessIdentity
  readonly parent: number
  readonly argv: ReadonlyArray<string>
  /** The processor time that it has used. On Linux, with that of the children that it has waited for. */
  readonly cpuMs: number
  /** The system gave one line, which was split at its spaces: a word of a prompt can pass for an argument. */
  readonly isArgvGuessed?: boolean
}

export interface ProcessDetails {
  readonly cwd: string | undefined
  /** Epoch milliseconds, to within a second. */
  readonly startedAt: number | undefined
  readonly env: Environment
  readonly openFiles: ReadonlyArray<string>
}

/**
 * A worker's processes: those that carry its id in `MUSTER_WORKER_ID`, the roots that still live, and the descendants
 * of both. A process that carries another value (even an empty one) is left out with all below it, as is the caller.
 */
export interface Ownership {
  readonly workerId: string
  readonly roots: ReadonlyArray<ProcessIdentity>
  /** Command lines of services that serve others too, whoever started them. They are left out with all below them. */
  readonly shared?: ReadonlyArray<RegExp>
}

/** Knows processes by pid, start time and boot, so that a reused pid is never taken for ours. Zombies count as gone. */
export class ProcessTracker extends Context.Tag("muster/ProcessTracker")<
  ProcessTracker,
  {
    /** Undefined if no such process lives. Cheap enough to call for each worker. */
    readonly identify: (pid: number) => Effect.Effect<ProcessIdentity | undefined, ProcessError>
    /** False too if the pid now belongs to another process. */
    readonly isAlive: (process: ProcessIdentity) => Effect.Effect<boolean, ProcessError>
    /** The process and its descendants, parents first. Empty if it is gone. */
    readonly tree: (root: ProcessIdentity) => Effect.Effect<ReadonlyArray<ProcessInfo>, ProcessError>
    /** Empty where the process is gone or belongs to another user. */
    readonly inspect: (pid: number) => Effect.Effect<ProcessDetails, ProcessError>
    /** For each file, the processes that have it open. It looks into every process, so ask for all files at once. */
    readonly holders: (
      paths: ReadonlyArray<string>,
    ) => Effect.Effect<ReadonlyArray<ReadonlyArray<ProcessIdentity>>, ProcessError>
    /** What `terminate` would end now. It signals nothing. */
    readonly owned: (owner: Ownership) => Effect.Effect<ReadonlyArray<ProcessInfo>, ProcessError>
    /** `owned` for several owners, from one look at the processes. */
    readonly ownedByEach: (
      owners: ReadonlyArray<Ownership>,
    ) => Effect.Effect<ReadonlyArray<ReadonlyArray<ProcessInfo>>, ProcessError>
    /** Sends SIGINT to the process group that `leader` leads, if it still lives. */
    readonly interrupt: (leader: ProcessIdentity) => Effect.Effect<void, ProcessError>
    /**
     * Ends all that is owned: TERM, up to `grace` (default 3 s), then KILL. Returns them once they are gone, and fails
     * if one outlasts KILL.
     */
    readonly terminate: (
      owner: Ownership,
      grace?: Duration.DurationInput,
    ) => Effect.Effect<ReadonlyArray<ProcessInfo>, ProcessError>
  }
>() {}
