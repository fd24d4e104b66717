import type { ProcessError } from "@muster/contracts"
import { Context, type Effect, type Scope } from "effect"

/** A command for another machine's shell, and the way there. */
export interface SshCommand {
  /** The program and its own options. */
  readonly ssh: ReadonlyArray<string>
  readonly destination: string
  readonly command: string
}

/** A command that runs on another machine. */
export interface SshSession {
  /** To the command's standard input. After the end it does nothing. */
  readonly write: (text: string) => void
  /** Waits until all output has been passed on. `stderr` is the last of it. */
  readonly ended: Effect.Effect<{ readonly exitCode: number; readonly stderr: string }>
}

/** The user's OpenSSH client. It never asks for a password, a passphrase or trust in a host key. */
export class Ssh extends Context.Tag("muster/Ssh")<
  Ssh,
  {
    /** Starts the command, and passes on its output as it comes. Closing the scope cuts the link. */
    readonly open: (
      command: SshCommand,
      onOutput: (text: string) => void,
    ) => Effect.Effect<SshSession, ProcessError, Scope.Scope>
    /** Runs the command on the caller's own terminal, and gives its exit code. */
    readonly foreground: (command: SshCommand) => Effect.Effect<number, ProcessError>
  }
>() {}
