import type { ProcessError, ProcessIdentity } from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { ProcessDetails, ProcessInfo } from "./ProcessTracker.ts"

export type Signal = "SIGINT" | "SIGTERM" | "SIGKILL"

/** What one operating system tells of its processes, zombies left out. `ProcessTracker` decides which are ours. */
export class ProcessTable extends Context.Tag("muster/ProcessTable")<
  ProcessTable,
  {
    readonly identify: (pid: number) => Effect.Effect<ProcessIdentity | undefined, ProcessError>
    readonly list: Effect.Effect<ReadonlyArray<ProcessInfo>, ProcessError>
    /** The value of an environment variable, by pid, for each process that has it. */
    readonly variable: (name: string) => Effect.Effect<ReadonlyMap<number, string>, ProcessError>
    readonly inspect: (pid: number) => Effect.Effect<ProcessDetails, ProcessError>
    /** For each file, the pids that have it open. */
    readonly holders: (
      paths: ReadonlyArray<string>,
    ) => Effect.Effect<ReadonlyArray<ReadonlyArray<number>>, ProcessError>
    /** A negative pid names a process group. A process that is gone, or is another user's, is no error. */
    readonly signal: (pid: number, signal: Signal) => Effect.Effect<void, ProcessError>
  }
>() {}
