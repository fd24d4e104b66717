import { FileSystem } from "@effect/platform"
import type { ProcessIdentity } from "@muster/contracts"
import { Clock, Effect, Random } from "effect"
import { type DetachedFiles, ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { type ProcessInfo, ProcessTracker, WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"
import { eventually, probe, PROBE_ENV, scratch, textOf } from "./probes.ts"

const commands = (processes: ReadonlyArray<ProcessInfo>): ReadonlyArray<string> =>
  processes.map(({ argv }) => (argv[0] === "sleep" ? argv.join(" ") : "sh")).sort()

/** An id that no other process on the machine carries. Whatever carries it ends with the scope. */
const newWorker = Effect.gen(function* () {
  const tracker = yield* ProcessTracker
  const workerId = `contract-${yield* Random.nextInt}`
  yield* Effect.addFinalizer(() => Effect.orDie(tracker.terminate({ workerId, roots: [] }, 0)))
  return workerId
})

const start = Effect.fnUntraced(function* (workerId: string, argv: ReadonlyArray<string>, files: DetachedFiles = {}) {
  const env = { ...PROBE_ENV, [WORKER_VARIABLE]: workerId }
  return yield* (yield* ProcessLauncher).detach({ argv, cwd: "/", env }, files)
})

const untilAsleep = (root: ProcessIdentity): Effect.Effect<unknown, unknown, ProcessTracker> =>
  Effect.flatMap(ProcessTracker, ({ tree }) => eventually(tree(root), (all) => commands(all).includes("sleep 300")))

/** What every `ProcessTracker` and its `ProcessLauncher` must do. The programs run `/bin/sh`; the clock must be live. */
export const processTrackerContract: ReadonlyArray<
  ContractCase<ProcessTracker | ProcessLauncher | FileSystem.FileSystem>
> = [
  {
    name: "a process is known by its identity while it lives, and not after",
    run: Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const workerId = yield* newWorker
      const process = yield* start(workerId, probe("sleeper"))
      yield* expectEqual(yield* tracker.identify(process.pid), process)
      yield* expectEqual(yield* tracker.isAlive(process), true)
      yield* tracker.terminate({ workerId, roots: [process] })
      yield* expectEqual(yield* tracker.isAlive(process), false)
      yield* expectEqual(yield* tracker.tree(process), [])
      yield* expectEqual(yield* tracker.inspect(process.pid), {
        cwd: undefined,
        startedAt: undefined,
        env: {},
        openFiles: [],
      })
    }).pipe(Effect.scoped),
  },
  {
    name: "a pid with another start time or boot is a stranger's, and is never signalled",
    run: Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const stranger = yield* start(yield* newWorker, probe("sleeper"))
      for (const old of [
        { ...stranger, started: "1" },
        { ...stranger, boot: "an earlier boot" },
      ]) {
        yield* expectEqual(yield* tracker.isAlive(old), false)
        yield* tracker.interrupt(old)
        yield* expectEqual(yield* tracker.terminate({ workerId: yield* newWorker, roots: [old] }), [])
      }
      yield* untilAsleep(stranger)
    }).pipe(Effect.scoped),
  },
  {
    name: "ending a worker ends its unmarked children and its orphans, and spares a worker that it started",
    run: Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const [workerId, other] = yield* Effect.all([newWorker, newWorker])
      const root = yield* start(workerId, probe("parent", other))
      const others = Effect.map(tracker.owned({ workerId: other, roots: [] }), commands)
      const owner = { workerId, roots: [root] }
      yield* eventually(others, (all) => all.join() === "sleep 302")
      yield* eventually(tracker.owned(owner), (all) => commands(all).join() === "sh,sleep 301,sleep 303")
      const tree = yield* tracker.tree(root)
      yield* expectEqual([tree[0]?.identity, commands(tree)], [root, ["sh", "sleep 301", "sleep 302"]])
      const ended = yield* tracker.terminate(owner)
      yield* expectEqual(commands(ended), ["sh", "sleep 301", "sleep 303"])
      yield* expectEqual(yield* Effect.filter(ended, ({ identity }) => tracker.isAlive(identity)), [])
      yield* expectEqual(yield* others, ["sleep 302"])
    }).pipe(Effect.scoped),
  },
  {
    name: "a process that ignores TERM is killed after the grace period",
    run: Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const workerId = yield* newWorker
      const process = yield* start(workerId, probe("stubborn"))
      yield* untilAsleep(process)
      yield* tracker.terminate({ workerId, roots: [] }, "50 millis")
      yield* expectEqual(yield* tracker.isAlive(process), false)
    }).pipe(Effect.scoped),
  },
  {
    name: "a process shows its directory, start, environment and open files, and a file its holders",
    run: Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const file = `${yield* scratch}/a held file`
      yield* (yield* FileSystem.FileSystem).writeFileString(file, "")
      yield* expectEqual(yield* tracker.holders([file]), [[]])
      const workerId = yield* newWorker
      const before = yield* Clock.currentTimeMillis
      const process = yield* start(workerId, probe("holder", file))
      yield* untilAsleep(process)
      const { cwd, startedAt = NaN, env, openFiles } = yield* tracker.inspect(process.pid)
      yield* expectEqual([startedAt > before - 2000, startedAt < (yield* Clock.currentTimeMillis) + 2000], [true, true])
      yield* expectEqual([cwd, env[WORKER_VARIABLE], openFiles.includes(file)], ["/", workerId, true])
      yield* expectEqual(yield* tracker.holders([`${file}.missing`, file]), [[], [process]])
    }).pipe(Effect.scoped),
  },
  {
    name: "an interrupted program's exit code is still written down",
    run: Effect.gen(function* () {
      const exitCode = `${yield* scratch}/exit`
      const leader = yield* start(yield* newWorker, probe("sleeper"), { exitCode })
      yield* untilAsleep(leader)
      yield* expectEqual(yield* textOf(exitCode), "")
      yield* (yield* ProcessTracker).interrupt(leader)
      yield* expectEqual(yield* eventually(textOf(exitCode), (text) => text !== ""), "130\n")
    }).pipe(Effect.scoped),
  },
  {
    name: "a detached program reads and writes private files",
    run: Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const folder = yield* scratch
      const outputs = { stdout: `${folder}/out`, stderr: `${folder}/err`, exitCode: `${folder}/$(exit)` }
      yield* fs.writeFileString(`${folder}/in`, "é\n")
      yield* start(yield* newWorker, probe("failer", "$HOME"), { stdin: `${folder}/in`, ...outputs })
      yield* eventually(textOf(outputs.exitCode), (text) => text !== "")
      yield* expectEqual(yield* Effect.forEach(Object.values(outputs), textOf), ["é\n", "$HOME", "3\n"])
      for (const file of Object.values(outputs)) yield* expectEqual((yield* fs.stat(file)).mode & 0o777, 0o600)
    }).pipe(Effect.scoped),
  },
  {
    name: "a program that is started hands over all of its output before its exit code",
    run: Effect.gen(function* () {
      let output = ""
      const program = { argv: probe("failer", "oops"), cwd: "/", env: PROBE_ENV }
      const { exitCode } = yield* (yield* ProcessLauncher).start(program, (text) => (output += text))
      yield* expectEqual([yield* exitCode, output], [3, "oops"])
    }).pipe(Effect.scoped),
  },
  {
    name: "a program that is run gives its output and exit code, and a missing one is an error that names it",
    run: Effect.gen(function* () {
      const launcher = yield* ProcessLauncher
      const text = "☃".repeat(100_000)
      const output = yield* launcher.run({ argv: probe("failer", "oops"), cwd: "/", env: PROBE_ENV }, text)
      yield* expectEqual(output, { exitCode: 3, stdout: text, stderr: "oops" })
      const missing = { argv: ["no-such-agent"], cwd: "/" }
      yield* expectEqual(yield* launcher.which("no-such-agent"), undefined)
      const running = yield* Effect.flip(launcher.run(missing))
      const detaching = yield* Effect.flip(launcher.detach(missing, { exitCode: `${yield* scratch}/exit` }))
      for (const { message } of [running, detaching]) {
        yield* expectTrue(message.includes("no-such-agent"), `"${message}" to name the program`)
      }
    }).pipe(Effect.scoped),
  },
]
