import type { ProcessError, ProcessIdentity } from "@muster/contracts"
import { Context, type Effect, type Scope } from "effect"
import type { Environment } from "./Host.ts"

/** A program and its arguments. No shell reads any of it. */
export interface Program {
  readonly argv: ReadonlyArray<string>
  readonly cwd?: string
  /** The whole environment. Default: the host's. */
  readonly env?: Environment
}

export interface ProgramOutput {
  readonly exitCode: number
  readonly stdout: string
  readonly stderr: string
}

/** Files for a detached program's streams. One that is left out is /dev/null. */
export interface DetachedFiles {
  readonly stdin?: string
  readonly stdout?: string
  readonly stderr?: string
  /** Gets the exit code and a line feed when the program ends, whether or not its launcher still runs. */
  readonly exitCode?: string
}

export interface StartedProcess {
  readonly identity: ProcessIdentity
  /** 128 plus the signal's number, if a signal ended it. */
  readonly exitCode: Effect.Effect<number>
}

/** Starts programs, never through a shell. A missing program or directory is a `ProcessError`. */
export class ProcessLauncher extends Context.Tag("muster/ProcessLauncher")<
  ProcessLauncher,
  {
    /** The executable that `command` names, by its path or on the host's PATH. */
    readonly which: (command: string) => Effect.Effect<string | undefined>
    /** Runs to the end. An exit code other than 0 is no failure. Interruption ends the program. */
    readonly run: (program: Program, stdin?: string) => Effect.Effect<ProgramOutput, ProcessError>
    /**
     * Starts a program in a process group of its own, and hands over its output as it comes, so that none is stored.
     * `exitCode` is known once all that it wrote has been handed over. Closing the scope ends it.
     */
    readonly start: (
      program: Program,
      onOutput: (text: string) => void,
    ) => Effect.Effect<StartedProcess, ProcessError, Scope.Scope>
    /** Starts a program that outlives the caller, and returns the leader of its new process group. */
    readonly detach: (program: Program, files: DetachedFiles) => Effect.Effect<ProcessIdentity, ProcessError>
    /** Starts a program on the caller's own terminal. Closing the scope ends it. */
    readonly foreground: (program: Program) => Effect.Effect<StartedProcess, ProcessError, Scope.Scope>
  }
>() {}
