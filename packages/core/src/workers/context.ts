import type { FileSystem, Path } from "@effect/platform"
import type { WorkerId } from "@muster/contracts"
import { Clock, Context, Duration, Effect } from "effect"
import type { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import type { EventLog } from "../log/EventLog.ts"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import type { ProcessLauncher } from "../system/ProcessLauncher.ts"
import type { ProcessTracker } from "../system/ProcessTracker.ts"
import type { TerminalBackend } from "../system/TerminalBackend.ts"
import type { Worktrees } from "../worktrees/Worktrees.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { Trace } from "./turns.ts"
import type { SystemError } from "./Workers.ts"

/** What `layerWorkers` is built on. */
export type WorkersDependencies =
  | AgentSessionScanner
  | EventLog
  | FileLock
  | FileReader
  | FileSystem.FileSystem
  | Host
  | Path.Path
  | ProcessLauncher
  | ProcessTracker
  | SessionRegistry
  | Settings
  | TerminalBackend
  | Worktrees

/** What one `Workers` layer keeps between calls. */
export class WorkersRuntime extends Context.Tag("muster/WorkersRuntime")<
  WorkersRuntime,
  {
    /** How far each worker's open turn has been read, so that a watcher reads only new bytes. */
    readonly traces: Map<WorkerId, { readonly start: string; readonly trace: Trace }>
    /** When this process last started a runner for each worker. */
    readonly runnerStarts: Map<WorkerId, number>
    readonly startRunner: (id: WorkerId) => Task<void>
  }
>() {}

/** What a `Task` needs. */
export type TaskContext = WorkersDependencies | WorkersRuntime

/** A step of `Workers`' own work. */
export type Task<A, E = never, R = never> = Effect.Effect<A, E | SystemError, R | TaskContext>

/** Starts a timeout. The result gives the milliseconds that are left of it. */
export const countdown = (timeout: Duration.DurationInput = Duration.infinity): Effect.Effect<Effect.Effect<number>> =>
  Effect.map(Clock.currentTimeMillis, (start) =>
    Effect.map(Clock.currentTimeMillis, (now) => Math.max(0, start + Duration.toMillis(timeout) - now)),
  )
