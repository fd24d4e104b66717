import { FileSystem } from "@effect/platform"
import { Clock, Effect, Layer, Queue } from "effect"
import { inputBytes } from "../../system/keyBytes.ts"
import { WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { MemoryMachine, type MemoryProcess, type MemoryProgram } from "../MemoryMachine.ts"

/** The programs that the contract suites run. Each is a shell script, with a double for the in-memory machine. */
const SCRIPTS = {
  /** Shows `$TITLE` and `$1`, and copies what is typed to the file `$2`. */
  recorder: `stty raw -echo; printf '\\033[?2004h\\033]2;%s\\007%s' "$TITLE" "$1"; exec cat >"$2"`,
  /** Writes its directory, `$VALUE` and its arguments to the file `$1`. */
  reporter: `printf '%s|' "$(pwd -P)" "$VALUE" "$@" >"$1.new"; mv "$1.new" "$1"; exec sleep 300`,
  /** Copies its input, complains with `$1`, and exits 3. */
  failer: `cat; printf %s "$1" >&2; exit 3`,
  /** Complains with `$1`, and exits at once. */
  quitter: `printf %s "$1" >&2; exit 1`,
  sleeper: `exec sleep 300`,
  holder: `exec sleep 300 3<"$1"`,
  stubborn: `trap '' TERM; exec sleep 300`,
  /** Starts a child without the worker's mark, a child of the worker `$1`, and an orphan. */
  parent: `(unset ${WORKER_VARIABLE}; exec sleep 301) & ${WORKER_VARIABLE}=$1 sleep 302 & (sleep 303 &); wait`,
}
type Probe = keyof typeof SCRIPTS

export const probe = (name: Probe, ...args: ReadonlyArray<string>): ReadonlyArray<string> => [
  "/bin/sh",
  "-c",
  SCRIPTS[name],
  name,
  ...args,
]

/** Enough for the probes to find `sleep` and `cat`. */
export const PROBE_ENV = { PATH: "/usr/bin:/bin" }

/** A folder that lasts as long as the scope. */
export const scratch = Effect.gen(function* () {
  const fs = yield* FileSystem.FileSystem
  return yield* fs.realPath(yield* fs.makeTempDirectoryScoped({ prefix: "muster-contract-" }))
})

/** Empty while the file is missing. */
export const textOf = (path: string): Effect.Effect<string, never, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, (fs) => Effect.orElseSucceed(fs.readFileString(path), () => ""))

const PATIENCE_MS = 40_000

/** Looks again until `holds`. It needs a clock that runs. */
export const eventually = <A, E, R>(
  look: Effect.Effect<A, E, R>,
  holds: (seen: A) => boolean,
): Effect.Effect<A, E, R> =>
  Effect.gen(function* () {
    const deadline = (yield* Clock.currentTimeMillis) + PATIENCE_MS
    while (true) {
      const seen = yield* look
      if (holds(seen)) return seen
      if ((yield* Clock.currentTimeMillis) > deadline)
        return yield* Effect.dieMessage(`Waited in vain for ${String(holds)}. Last saw ${JSON.stringify(seen)}`)
      yield* Effect.sleep("10 millis")
    }
  })

/** Installs the probes' doubles as `sh`, so that the contract suites can run on the in-memory machine. */
export const layerProbesMemory: Layer.Layer<never, never, MemoryMachine | FileSystem.FileSystem> = Layer.effectDiscard(
  Effect.gen(function* () {
    const machine = yield* MemoryMachine
    const fs = yield* FileSystem.FileSystem
    const sleep = (self: MemoryProcess, seconds: string): Effect.Effect<never> =>
      Effect.zipRight(
        Effect.sync(() => Object.assign(self, { argv: ["sleep", seconds] })),
        Effect.never,
      )

    const doubles: Record<Probe, (self: MemoryProcess, args: ReadonlyArray<string>) => ReturnType<MemoryProgram>> = {
      recorder: Effect.fnUntraced(function* ({ terminal, env }, [text = "", file = ""]) {
        if (terminal === undefined) return 1
        Object.assign(terminal, { title: env.TITLE ?? "", screen: text })
        yield* fs.writeFileString(file, "")
        while (true) {
          const input = yield* Queue.take(terminal.input)
          const bytes = "key" in input ? inputBytes("", [input.key]) : inputBytes(input.paste, [])
          yield* fs.writeFileString(file, bytes, { flag: "a" })
        }
      }),
      reporter: (self, args) =>
        Effect.zipRight(
          fs.writeFileString(args[0] ?? "", [self.cwd, self.env.VALUE, ...args, ""].join("|")),
          sleep(self, "300"),
        ),
      failer: (self, [text = ""]) => Effect.as(Effect.zip(self.stdout(self.stdin), self.stderr(text)), 3),
      quitter: (self, [text = ""]) => Effect.as(self.stderr(text), 1),
      sleeper: (self) => sleep(self, "300"),
      holder: (self, [file = ""]) =>
        Effect.zipRight(
          Effect.sync(() => self.openFiles.add(file)),
          sleep(self, "300"),
        ),
      stubborn: (self) =>
        Effect.zipRight(
          Effect.sync(() => self.ignores.add("SIGTERM")),
          sleep(self, "300"),
        ),
      parent: Effect.fnUntraced(function* (self, [other = ""]) {
        const [cwd, body] = [self.cwd, (): Effect.Effect<never> => Effect.never]
        yield* machine.start({ argv: ["sleep", "301"], cwd, env: {} }, { parent: self, body })
        yield* machine.start({ argv: ["sleep", "302"], cwd, env: { [WORKER_VARIABLE]: other } }, { parent: self, body })
        yield* machine.start({ argv: ["sleep", "303"], cwd, env: self.env }, { body })
        return yield* Effect.never
      }),
    }

    yield* machine.install("sh", (self) => {
      const [, , , name, ...args] = self.argv
      const [, double] = Object.entries(doubles).find(([known]) => known === name) ?? []
      return double === undefined ? Effect.as(self.stderr("sh: only the probes run here\n"), 127) : double(self, args)
    })
  }),
)
