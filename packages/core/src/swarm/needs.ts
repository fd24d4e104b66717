import type { FileSystem, Path } from "@effect/platform"
import type {
  AgentSessionScanError,
  SwarmFileError,
  SwarmRunError,
  SwarmRunNotFoundError,
  SwarmTaskError,
} from "@muster/contracts"
import { Context } from "effect"
import type { Agents } from "../agents/Agents.ts"
import type { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import type { Host } from "../system/Host.ts"
import type { ProcessLauncher } from "../system/ProcessLauncher.ts"
import type { ProcessTracker } from "../system/ProcessTracker.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import type { SpawnError, Workers } from "../workers/Workers.ts"
import type { Worktrees } from "../worktrees/Worktrees.ts"

/** The program and arguments that run `muster swarm`. Agents start a run's connections and permission checks with it. */
export class SwarmCommand extends Context.Tag("muster/SwarmCommand")<
  SwarmCommand,
  { readonly program: string; readonly args: ReadonlyArray<string> }
>() {}

/** What it takes to look at runs. */
export type SwarmReadServices = FileReader | Host | Path.Path | ProcessTracker | Settings

/** What it takes to run one. */
export type SwarmServices =
  | SwarmReadServices
  | Agents
  | AgentSessionScanner
  | FileLock
  | FileSystem.FileSystem
  | ProcessLauncher
  | SessionRegistry
  | SwarmCommand
  | Workers
  | Worktrees

export type SwarmError =
  SpawnError | AgentSessionScanError | SwarmFileError | SwarmRunError | SwarmRunNotFoundError | SwarmTaskError
