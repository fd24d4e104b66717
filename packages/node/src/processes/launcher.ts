import * as fs from "node:fs"
import { ProcessError, type ProcessIdentity } from "@muster/contracts"
import { Host, ProcessLauncher, type Program } from "@muster/core"
import { ProcessTable } from "@muster/core/system/ProcessTable"
import { withLightSpan } from "@muster/core/tracing"
import { Effect, Layer, type Scope } from "effect"
import { reasonOf } from "../systemErrors.ts"
import { checkProgram, findExecutable, runProgram, scopedChild, startChild, startProgram } from "./children.ts"
import { layerProcessTable } from "./tracker.ts"

/** Outlives a signal to its group, to write down how the program took it. `$0` is the file for the exit code. */
const RECORD_EXIT = `trap : INT TERM HUP; (exec "$@"); echo $? >"$0"`

const openFile = (
  path: string | undefined,
  flags: "r" | "a" | "w",
): Effect.Effect<number | "ignore", ProcessError, Scope.Scope> =>
  path === undefined
    ? Effect.succeed("ignore")
    : Effect.acquireRelease(
        Effect.try({
          try: () => fs.openSync(path, flags, 0o600),
          catch: (cause) => new ProcessError({ message: `Can't open ${path} (${reasonOf(cause)}).` }),
        }),
        (file) => Effect.sync(() => fs.closeSync(file)),
      )

const make = Effect.gen(function* () {
  const host = yield* Host
  const table = yield* ProcessTable
  const here = (): string => (fs.existsSync(host.cwd) ? host.cwd : "/")
  const complete = ({ argv, cwd = here(), env = host.env }: Program): Required<Program> => ({ argv, cwd, env })

  /** A program that has ended already gets an identity that no process has. */
  const identify = (pid: number): Effect.Effect<ProcessIdentity, ProcessError> =>
    Effect.map(table.identify(pid), (identity) => identity ?? { pid, started: "", boot: "" })

  return ProcessLauncher.of({
    which: (command) => Effect.sync(() => findExecutable(command, host)),
    run: (program, stdin) => runProgram(complete(program), stdin).pipe(withLightSpan("ProcessLauncher.run")),
    start: Effect.fn("ProcessLauncher.start")(function* (program, onOutput) {
      const { pid, exitCode } = yield* startProgram(complete(program), undefined, (text) => onOutput(text))
      return { identity: yield* identify(pid), exitCode }
    }),
    detach: Effect.fn("ProcessLauncher.detach")(
      function* (request, files) {
        const program = complete(request)
        yield* checkProgram(program)
        const stdio = yield* Effect.all([
          openFile(files.stdin, "r"),
          openFile(files.stdout, "a"),
          openFile(files.stderr, "a"),
        ])
        yield* openFile(files.exitCode, "w")
        const wrapper = files.exitCode === undefined ? [] : ["/bin/sh", "-c", RECORD_EXIT, files.exitCode]
        const child = yield* startChild({ ...program, argv: [...wrapper, ...program.argv] }, { stdio, detached: true })
        child.process.unref()
        return yield* identify(child.pid)
      },
      Effect.scoped,
      Effect.uninterruptible,
    ),
    foreground: Effect.fn("ProcessLauncher.foreground")(function* (program) {
      const { pid, exitCode } = yield* scopedChild(complete(program), { stdio: "inherit" })
      return { identity: yield* identify(pid), exitCode }
    }),
  })
})

/** A detached program's output is appended to its files, and its `exitCode` file is empty while it runs. All are 0600. */
export const layerProcessLauncher: Layer.Layer<ProcessLauncher, never, Host> = Layer.provide(
  Layer.effect(ProcessLauncher, make),
  layerProcessTable,
)
