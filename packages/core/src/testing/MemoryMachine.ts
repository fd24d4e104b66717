import { ProcessError, type ProcessIdentity } from "@muster/contracts"
import { Cause, Clock, Context, Deferred, Effect, Exit, Fiber, Layer, type Queue, type Scope, Stream } from "effect"
import type { Program } from "../system/ProcessLauncher.ts"
import type { Signal } from "../system/ProcessTable.ts"
import type { Key } from "../system/TerminalBackend.ts"

export type TerminalInput = { readonly paste: string } | { readonly key: Key }

/** A pane, as the program in it sees it. */
export interface MemoryTerminal {
  readonly input: Queue.Queue<TerminalInput>
  title: string
  screen: string
}

export interface Streams {
  readonly stdin: string
  /** For an agent that speaks a protocol: the lines that its relay writes, until that closes its input. */
  readonly lines: Stream.Stream<string>
  readonly stdout: (text: string) => Effect.Effect<void>
  readonly stderr: (text: string) => Effect.Effect<void>
  readonly terminal: MemoryTerminal | undefined
}

/** A process of the `MemoryMachine`. */
export interface MemoryProcess extends Required<Program>, Streams {
  readonly identity: ProcessIdentity
  /** Epoch milliseconds. */
  readonly startedAt: number
  /** Becomes 1 when the parent ends. */
  parent: number
  /** The pid of its process group's leader. */
  readonly group: number
  readonly openFiles: Set<string>
  /** The processor time that it has used, which is its program's to raise. */
  cpuMs: number
  /** The signals that it survives. SIGKILL can't be among them. */
  readonly ignores: Set<Signal>
  /** Set before its finalizers run. After SIGKILL they should write nothing, as a real program couldn't. */
  endedBy: Signal | undefined
  readonly exitCode: Effect.Effect<number>
}

/** An executable of the in-memory machine. It gives its exit code, and a signal interrupts it. */
export type MemoryProgram = (self: MemoryProcess) => Effect.Effect<number, unknown, Scope.Scope>

export interface StartOptions extends Partial<Streams> {
  /** The new process shares its parent's group and streams. With no parent it leads a group of its own. */
  readonly parent?: MemoryProcess
  /** Runs in place of the installed program. */
  readonly body?: MemoryProgram
}

/** The processes behind the in-memory tracker, launcher and terminal. Each is a fiber. */
export class MemoryMachine extends Context.Tag("muster/MemoryMachine")<
  MemoryMachine,
  {
    /** Puts a program on the PATH. Undefined takes it off. */
    readonly install: (command: string, program: MemoryProgram | undefined) => Effect.Effect<void>
    readonly isInstalled: (command: string) => Effect.Effect<boolean>
    /** Fails if no such program is installed. */
    readonly start: (program: Required<Program>, options?: StartOptions) => Effect.Effect<MemoryProcess, ProcessError>
    /** Those that live, oldest first. */
    readonly processes: Effect.Effect<ReadonlyArray<MemoryProcess>>
    /** Returns once the signal has had its effect. */
    readonly signal: (process: MemoryProcess, signal: Signal) => Effect.Effect<void>
    /** SIGKILL to a whole process group at once. */
    readonly killGroup: (group: number) => Effect.Effect<void>
    /** Kills every process. Files stay, and pids and pane ids start over, so that strangers get the old ones. */
    readonly reboot: Effect.Effect<void>
    /** Counts from 1. */
    readonly boot: Effect.Effect<number>
  }
>() {}

const FIRST_PID = 100
const EXIT_CODES: Readonly<Record<Signal, number>> = { SIGINT: 130, SIGKILL: 137, SIGTERM: 143 }
const SILENT: Streams = {
  stdin: "",
  lines: Stream.empty,
  stdout: () => Effect.void,
  stderr: () => Effect.void,
  terminal: undefined,
}

const baseName = (command: string): string => command.slice(command.lastIndexOf("/") + 1)

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope
  const installed = new Map<string, MemoryProgram>()
  const running = new Map<MemoryProcess, Deferred.Deferred<Fiber.Fiber<unknown>>>()
  let [boot, nextPid] = [1, FIRST_PID]

  const bury = (process: MemoryProcess, exit: Exit.Exit<number, unknown>): Effect.Effect<number> =>
    Effect.gen(function* () {
      const hasFailed = Exit.isFailure(exit) && !Cause.isInterruptedOnly(exit.cause)
      if (hasFailed) yield* process.stderr(`${Cause.pretty(exit.cause)}\n`)
      running.delete(process)
      for (const other of running.keys()) if (other.parent === process.identity.pid) other.parent = 1
      return Exit.isSuccess(exit) ? exit.value : hasFailed ? 1 : EXIT_CODES[process.endedBy ?? "SIGKILL"]
    })

  const start = Effect.fnUntraced(function* (program: Required<Program>, options: StartOptions = {}) {
    const { parent, body = installed.get(baseName(program.argv[0] ?? "")), ...streams } = options
    if (body === undefined)
      return yield* new ProcessError({ message: `Can't start ${program.argv[0]}: no such executable was found.` })
    const exited = yield* Deferred.make<number>()
    const forked = yield* Deferred.make<Fiber.Fiber<unknown>>()
    const pid = nextPid++
    const process: MemoryProcess = {
      ...(parent ?? SILENT),
      ...streams,
      ...program,
      identity: { pid, started: String(pid * 10 + boot), boot: `boot-${boot}` },
      startedAt: yield* Clock.currentTimeMillis,
      parent: parent?.identity.pid ?? 1,
      group: parent?.group ?? pid,
      openFiles: new Set(),
      cpuMs: 0,
      ignores: new Set(),
      endedBy: undefined,
      exitCode: Deferred.await(exited),
    }
    running.set(process, forked)
    const life = Effect.interruptible(Effect.scoped(Effect.suspend(() => body(process)))).pipe(
      Effect.onExit((exit) => Effect.intoDeferred(bury(process, exit), exited)),
      Effect.exit,
    )
    yield* Deferred.succeed(forked, yield* Effect.forkIn(life, scope))
    return process
  }, Effect.uninterruptible)

  const signal = Effect.fnUntraced(function* (process: MemoryProcess, name: Signal) {
    const forked = running.get(process)
    if (forked === undefined || (name !== "SIGKILL" && process.ignores.has(name))) return
    process.endedBy = name
    yield* Fiber.interrupt(yield* forked)
  })

  const kill = (which: (process: MemoryProcess) => boolean): Effect.Effect<void> =>
    Effect.suspend(() => {
      const all = [...running.keys()].filter(which)
      // All at once: none may see another die and write that down.
      for (const process of all) process.endedBy = "SIGKILL"
      return Effect.forEach(all, (process) => signal(process, "SIGKILL"), { discard: true })
    })

  return MemoryMachine.of({
    install: (command, program) =>
      Effect.sync(
        () =>
          void (program === undefined
            ? installed.delete(baseName(command))
            : installed.set(baseName(command), program)),
      ),
    isInstalled: (command) => Effect.sync(() => installed.has(baseName(command))),
    start,
    processes: Effect.sync(() => [...running.keys()]),
    signal,
    killGroup: (leader) => kill(({ group }) => group === leader),
    reboot: Effect.map(
      kill(() => true),
      () => void ([boot, nextPid] = [boot + 1, FIRST_PID]),
    ),
    boot: Effect.sync(() => boot),
  })
})

/** A machine with nothing installed and nothing running. Its processes end with the layer. */
export const layerMemoryMachine: Layer.Layer<MemoryMachine> = Layer.scoped(MemoryMachine, make)
