import type { ProcessError } from "@muster/contracts"
import { Host, ProcessLauncher, Ssh, type SshCommand } from "@muster/core"
import { Deferred, Effect, Exit, Layer } from "effect"
import type { ChildProcess } from "node:child_process"
import { existsSync } from "node:fs"
import { hangUp, scopedChild } from "./processes/children.ts"

/** ssh takes the first value that it gets for an option, so those of the user's own command line come before these. */
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=10",
  "ServerAliveInterval=15",
  // A host's entry in the user's config may be meant for logins.
  "ClearAllForwardings=yes",
  "RemoteCommand=none",
].flatMap((option) => ["-o", option])

const KEPT_STDERR = 4096
/** A control master that ssh leaves behind holds its streams open. */
const DRAIN_MS = 200

const argvOf = ({ ssh, destination, command }: SshCommand, ...options: Array<string>): ReadonlyArray<string> => [
  ...ssh,
  ...options,
  ...OPTIONS,
  "--",
  destination,
  command,
]

/** Runs the user's own `ssh`. */
export const layerSsh: Layer.Layer<Ssh, never, Host | ProcessLauncher> = Layer.effect(
  Ssh,
  Effect.map(Effect.all([Host, ProcessLauncher]), ([host, launcher]) => {
    // BatchMode doesn't reach the ssh of a jump host, which could open a window to ask.
    const env = { ...host.env, SSH_ASKPASS_REQUIRE: "never" }
    const cwd = (): string => (existsSync(host.cwd) ? host.cwd : "/")
    /**
     * A master that doesn't persist is the process itself, and its end would cut each session that the user opened
     * through it. So ssh may use the user's master, but become one only where that goes into the background.
     */
    const masterOptions = (command: SshCommand): Effect.Effect<ReadonlyArray<string>, ProcessError> =>
      Effect.map(launcher.run({ argv: argvOf(command, "-G"), cwd: cwd(), env }), ({ stdout }) =>
        /^controlpersist (?!no)/m.test(stdout) ? [] : ["-o", "ControlMaster=no"],
      )
    return Ssh.of({
      open: (command, onOutput) =>
        Effect.gen(function* () {
          let stderr = ""
          const drained = yield* Deferred.make<void>()
          const listen = (child: ChildProcess): void => {
            child.stdout?.setEncoding("utf8").on("data", onOutput)
            child.stderr
              ?.setEncoding("utf8")
              .on("data", (text: string) => (stderr = (stderr + text).slice(-KEPT_STDERR)))
            // How it ended tells why it stopped reading.
            child.stdin?.on("error", () => {})
            child.once("exit", () => setTimeout(() => setImmediate(hangUp, child), DRAIN_MS).unref())
            child.once("close", () => Deferred.unsafeDone(drained, Exit.void))
          }
          const program = { argv: argvOf(command, "-T", ...(yield* masterOptions(command))), cwd: cwd(), env }
          // In a session of its own, it has no terminal to ask at.
          const child = yield* scopedChild(program, { stdio: "pipe", detached: true }, listen)
          yield* Effect.addFinalizer(() => Effect.sync(() => hangUp(child.process)))
          return {
            write: (text) => void child.process.stdin?.write(text),
            ended: Effect.map(Effect.zipLeft(child.exitCode, drained), (exitCode) => ({ exitCode, stderr })),
          }
        }),
      foreground: (command) =>
        Effect.flatMap(masterOptions(command), (options) => {
          const terminal = process.stdin.isTTY && process.stdout.isTTY ? "-t" : "-T"
          return launcher.foreground({ argv: argvOf(command, terminal, "-o", "LogLevel=ERROR", ...options), env })
        }).pipe(
          Effect.flatMap(({ exitCode }) => exitCode),
          Effect.scoped,
        ),
    })
  }),
)
