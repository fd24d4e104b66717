import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process"
import * as fs from "node:fs"
import { constants } from "node:os"
import * as path from "node:path"
import { ProcessError } from "@muster/contracts"
import type { Program, ProgramOutput } from "@muster/core"
import type { Signal } from "@muster/core/system/ProcessTable"
import { Deferred, Effect, Exit, FiberId, type Scope } from "effect"
import { hasCode, reasonOf } from "../systemErrors.ts"

/** What `execvp` searches when PATH is unset. */
const DEFAULT_PATH = "/usr/bin:/bin"
/** A daemon that a program leaves behind may hold its output open for good. */
const DRAIN_MS = 1000
const MOST_OUTPUT = 250e6
const GRACE = "3 seconds"

export interface Child {
  readonly pid: number
  readonly exitCode: Effect.Effect<number>
  readonly process: ChildProcess
}

const isExecutable = (file: string): boolean => {
  try {
    fs.accessSync(file, fs.constants.X_OK)
    return fs.statSync(file).isFile()
  } catch {
    return false
  }
}

export const findExecutable = (command: string, { cwd, env }: Omit<Required<Program>, "argv">): string | undefined =>
  (command.includes("/") ? [""] : (env.PATH ?? DEFAULT_PATH).split(":"))
    .map((folder) => path.resolve(cwd, folder, command))
    .find(isExecutable)

const cannotStart = ({ argv }: Program, reason: string): ProcessError =>
  new ProcessError({ message: `Can't start ${argv[0] ?? "a program"}: ${reason}.` })

/** Tells apart the causes that the system reports alike, as ENOENT. */
export const checkProgram = (program: Required<Program>): Effect.Effect<void, ProcessError> =>
  Effect.suspend(() => {
    const words = [...program.argv, program.cwd, ...Object.entries(program.env).flat()]
    if (words.some((word) => word.includes("\0")))
      return cannotStart(program, "an argument or environment variable holds a NUL character")
    if (!fs.existsSync(program.cwd)) return cannotStart(program, `the directory ${program.cwd} doesn't exist`)
    if (findExecutable(program.argv[0] ?? "", program) === undefined)
      return cannotStart(program, "no such executable was found. Install it, or add its folder to PATH")
    return Effect.void
  })

export const sendSignal = (pid: number, signal: Signal): Effect.Effect<void, ProcessError> =>
  Effect.suspend(() => {
    // To kill(2), 0 is the caller's own group and -1 is everybody.
    if (Math.abs(pid) <= 1) return Effect.void
    try {
      process.kill(pid, signal)
    } catch (cause) {
      if (!hasCode(cause, "ESRCH", "EPERM"))
        return new ProcessError({ message: `Can't signal process ${pid} (${reasonOf(cause)}).` })
    }
    return Effect.void
  })

/** `listen` runs before the first event of the process can. */
export const startChild = (
  program: Required<Program>,
  options: Pick<SpawnOptions, "stdio" | "detached">,
  listen?: (child: ChildProcess) => void,
): Effect.Effect<Child, ProcessError> =>
  Effect.async((resume) => {
    const [command = "", ...args] = program.argv
    const fail = (cause: unknown): void =>
      resume(Effect.zipRight(checkProgram(program), cannotStart(program, reasonOf(cause))))
    try {
      const child = spawn(command, args, { ...options, cwd: program.cwd, env: program.env }).on("error", fail)
      if (child.pid === undefined) return
      const exited = Deferred.unsafeMake<number>(FiberId.none)
      child.once("exit", (code, signal) =>
        Deferred.unsafeDone(exited, Exit.succeed(signal === null ? (code ?? 0) : 128 + constants.signals[signal])),
      )
      listen?.(child)
      resume(Effect.succeed({ pid: child.pid, exitCode: Deferred.await(exited), process: child }))
    } catch (cause) {
      fail(cause)
    }
  })

/** A child that is ended with the scope, along with its process group if it leads one. */
export const scopedChild = (
  ...[program, options, listen]: Parameters<typeof startChild>
): Effect.Effect<Child, ProcessError, Scope.Scope> =>
  Effect.acquireRelease(startChild(program, options, listen), (child) => {
    const signal = (name: Signal): Effect.Effect<void> =>
      // Until we have seen it exit it isn't reaped, so its pid can't be another's.
      Effect.suspend(() =>
        child.process.exitCode === null && child.process.signalCode === null
          ? Effect.ignoreLogged(sendSignal(options.detached ? -child.pid : child.pid, name))
          : Effect.void,
      )
    return signal("SIGTERM").pipe(
      Effect.zipRight(Effect.timeoutOption(Effect.interruptible(child.exitCode), GRACE)),
      Effect.zipRight(signal("SIGKILL")),
    )
  })

export const hangUp = ({ stdio }: ChildProcess): void => stdio.forEach((stream) => stream?.destroy())

/** Starts a program in a session of its own, so that it can't stop to ask at the terminal. */
export const startProgram = Effect.fnUntraced(function* (
  program: Required<Program>,
  stdin: string | undefined,
  onOutput: (text: string, stream: "stdout" | "stderr") => void,
) {
  const drained = yield* Deferred.make<void>()
  const settle = (): void => Deferred.unsafeDone(drained, Exit.void)
  const listen = (child: ChildProcess): void => {
    child.stdout?.setEncoding("utf8").on("data", (text: string) => onOutput(text, "stdout"))
    child.stderr?.setEncoding("utf8").on("data", (text: string) => onOutput(text, "stderr"))
    // A program may exit without reading its input. Its exit code tells whether that matters.
    child.stdin?.on("error", () => child.stdin?.destroy()).end(stdin)
    child.once("exit", () => setTimeout(() => setImmediate(settle), DRAIN_MS).unref())
    child.once("close", settle)
  }
  const input = stdin === undefined ? "ignore" : "pipe"
  const child = yield* scopedChild(program, { stdio: [input, "pipe", "pipe"], detached: true }, listen)
  // A stopped tmux server holds its client's streams, and they would keep this process from exiting.
  yield* Effect.addFinalizer(() => Effect.sync(() => hangUp(child.process)))
  return { pid: child.pid, exitCode: Effect.zipLeft(child.exitCode, drained) }
})

export const runProgram = (program: Required<Program>, stdin?: string): Effect.Effect<ProgramOutput, ProcessError> =>
  Effect.gen(function* () {
    const output = { stdout: "", stderr: "" }
    const { exitCode } = yield* startProgram(program, stdin, (text, stream) => {
      // One string can hold no more than about twice this.
      if (output[stream].length < MOST_OUTPUT) output[stream] += text
    })
    const ended = { exitCode: yield* exitCode, ...output }
    if (Math.max(output.stdout.length, output.stderr.length) < MOST_OUTPUT) return ended
    return yield* new ProcessError({ message: `${program.argv[0]} printed more than ${MOST_OUTPUT / 1e6} MB.` })
  }).pipe(Effect.scoped)
