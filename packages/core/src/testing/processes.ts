import { FileSystem } from "@effect/platform"
import { ProcessError } from "@muster/contracts"
import { Effect, Layer, type Scope } from "effect"
import { layerProcessTrackerOnTable } from "../processes/tracker.ts"
import { Host } from "../system/Host.ts"
import { ProcessLauncher, type Program } from "../system/ProcessLauncher.ts"
import { ProcessTable } from "../system/ProcessTable.ts"
import type { ProcessTracker } from "../system/ProcessTracker.ts"
import { MemoryMachine, type MemoryProcess, type MemoryProgram, type StartOptions } from "./MemoryMachine.ts"

const layerProcessTableMemory: Layer.Layer<ProcessTable, never, MemoryMachine> = Layer.effect(
  ProcessTable,
  Effect.map(MemoryMachine, ({ processes, signal }) => {
    const find = (pid: number): Effect.Effect<MemoryProcess | undefined> =>
      Effect.map(processes, (all) => all.find(({ identity }) => identity.pid === pid))
    return ProcessTable.of({
      identify: (pid) => Effect.map(find(pid), (process) => process?.identity),
      list: Effect.map(processes, (all) =>
        all.map(({ identity, parent, argv, cpuMs }) => ({ identity, parent, argv, cpuMs })),
      ),
      variable: (name) =>
        Effect.map(
          processes,
          (all) =>
            new Map(
              all.flatMap(({ identity, env: { [name]: value } }) =>
                value === undefined ? [] : [[identity.pid, value]],
              ),
            ),
        ),
      inspect: (pid) =>
        Effect.map(find(pid), (process) => ({
          cwd: process?.cwd,
          startedAt: process?.startedAt,
          env: process?.env ?? {},
          openFiles: [...(process?.openFiles ?? [])],
        })),
      holders: (paths) =>
        Effect.map(processes, (all) =>
          paths.map((path) => all.flatMap(({ identity, openFiles }) => (openFiles.has(path) ? [identity.pid] : []))),
        ),
      signal: (pid, name) =>
        processes.pipe(
          Effect.map((all) => all.filter(({ identity, group }) => identity.pid === pid || group === -pid)),
          Effect.flatMap(Effect.forEach((process) => signal(process, name))),
        ),
    })
  }),
)

/** The real tracker's rules, on the in-memory machine. */
export const layerProcessTrackerMemory: Layer.Layer<ProcessTracker, never, MemoryMachine | Host> = Layer.provide(
  layerProcessTrackerOnTable,
  layerProcessTableMemory,
)

/** A stream that appends to a file. Like a real program, the writer doesn't notice that the file's folder has gone. */
export const appendingTo =
  (fs: FileSystem.FileSystem, path: string | undefined) =>
  (text: string): Effect.Effect<void> =>
    path === undefined ? Effect.void : Effect.ignoreLogged(fs.writeFileString(path, text, { flag: "a", mode: 0o600 }))

const makeLauncher = Effect.gen(function* () {
  const host = yield* Host
  const fs = yield* FileSystem.FileSystem
  const machine = yield* MemoryMachine
  const complete = ({ argv, cwd = host.cwd, env = host.env }: Program): Required<Program> => ({ argv, cwd, env })

  const startScoped = (
    program: Program,
    options?: StartOptions,
  ): Effect.Effect<MemoryProcess, ProcessError, Scope.Scope> =>
    Effect.acquireRelease(machine.start(complete(program), options), (process) =>
      Effect.zipRight(machine.signal(process, "SIGTERM"), machine.signal(process, "SIGKILL")),
    )

  /** The real launcher's shell, which stands between it and the program. */
  const recordingExit =
    (program: Required<Program>, file: string, streams: ReadonlyArray<string>): MemoryProgram =>
    (self) =>
      Effect.gen(function* () {
        self.ignores.add("SIGINT").add("SIGTERM")
        const child = yield* machine.start(program, { parent: self })
        for (const path of streams) for (const { openFiles } of [self, child]) openFiles.add(path)
        const exitCode = yield* child.exitCode
        if (self.endedBy === undefined) yield* appendingTo(fs, file)(`${exitCode}\n`)
        return 0
      })

  return ProcessLauncher.of({
    which: (command) =>
      Effect.map(machine.isInstalled(command), (isInstalled) =>
        isInstalled ? (command.includes("/") ? command : `/usr/bin/${command}`) : undefined,
      ),
    run: Effect.fnUntraced(function* (program, stdin = "") {
      const output = { stdout: "", stderr: "" }
      const process = yield* startScoped(program, {
        stdin,
        stdout: (text) => Effect.sync(() => void (output.stdout += text)),
        stderr: (text) => Effect.sync(() => void (output.stderr += text)),
      })
      const exitCode = yield* process.exitCode
      return { exitCode, ...output }
    }, Effect.scoped),
    start: (program, onOutput) => {
      const write = (text: string): Effect.Effect<void> => Effect.sync(() => onOutput(text))
      return startScoped(program, { stdout: write, stderr: write })
    },
    detach: Effect.fnUntraced(
      function* (request, files) {
        const program = complete(request)
        for (const path of [files.stdout, files.stderr]) yield* appendingTo(fs, path)("")
        const streams = {
          stdin: files.stdin === undefined ? "" : yield* fs.readFileString(files.stdin),
          stdout: appendingTo(fs, files.stdout),
          stderr: appendingTo(fs, files.stderr),
        }
        if (files.exitCode === undefined || !(yield* machine.isInstalled(program.argv[0] ?? "")))
          return (yield* machine.start(program, streams)).identity
        yield* fs.writeFileString(files.exitCode, "", { mode: 0o600 })
        const shell = { ...program, argv: ["/bin/sh"] }
        const { identity } = yield* machine.start(shell, {
          ...streams,
          body: recordingExit(program, files.exitCode, [files.stdout ?? [], files.stderr ?? []].flat()),
        })
        // Lets the shell start the program, so that a signal finds both.
        return yield* Effect.as(Effect.yieldNow(), identity)
      },
      Effect.mapError(({ message }) => new ProcessError({ message })),
    ),
    foreground: (program) => Effect.map(startScoped(program), ({ identity, exitCode }) => ({ identity, exitCode })),
  })
})

/** Starts the programs that are installed on the in-memory machine. */
export const layerProcessLauncherMemory: Layer.Layer<
  ProcessLauncher,
  never,
  MemoryMachine | Host | FileSystem.FileSystem
> = Layer.effect(ProcessLauncher, makeLauncher)
