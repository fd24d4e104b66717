import type { FileSystem, Path } from "@effect/platform"
import { Duration, Effect } from "effect"
import type { Agents } from "../agents/Agents.ts"
import type { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import type { EventLog } from "../log/EventLog.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import type { LocalHttp } from "../system/LocalHttp.ts"
import type { ProcessLauncher } from "../system/ProcessLauncher.ts"
import type { ProcessTracker } from "../system/ProcessTracker.ts"
import type { Sandbox } from "../system/Sandbox.ts"
import type { TerminalBackend } from "../system/TerminalBackend.ts"
import { elapsedMs } from "../time.ts"
import type { Worktrees } from "../worktrees/Worktrees.ts"
import type { RelayProgram } from "./runtimes/protocol/RelayProgram.ts"

/** What the parts of `Workers` need. Each adds to the one before. */

/** A worker's own folder. */
export type Folders = FileLock | FileReader | FileSystem.FileSystem | Settings
/** An agent's files and processes. */
export type Sensing = Folders | Agents | Host | LocalHttp | Path.Path | ProcessTracker
/** Comparing the log with the machine. */
export type Observing = Sensing | SessionRegistry | TerminalBackend | Worktrees
/** Starting an agent. */
export type Launching = Observing | ProcessLauncher | RelayProgram | Sandbox

/** What `layerWorkers` is built on. */
export type WorkersDependencies = Launching | AgentSessionScanner | EventLog

/** Starts a timeout. The result gives the milliseconds that are left of it. */
export const countdown = (timeout: Duration.DurationInput = Duration.infinity): Effect.Effect<Effect.Effect<number>> =>
  Effect.map(elapsedMs, (start) =>
    Effect.map(elapsedMs, (now) => Math.max(0, start + Duration.toMillis(timeout) - now)),
  )
