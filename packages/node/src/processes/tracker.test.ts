import * as fs from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import { Host, ProcessLauncher, ProcessTracker } from "@muster/core"
import { layerProcessTrackerOnTable } from "@muster/core/processes/tracker"
import { eventually, PROBE_ENV, scratch, textOf } from "@muster/core/testing/contracts/probes"
import { processTrackerContract } from "@muster/core/testing/contracts/processes"
import { Effect, Fiber, Layer } from "effect"
import { layerProcessLauncher } from "./launcher.ts"
import { layerPsTable } from "./psTable.ts"
import { layerProcessTracker } from "./tracker.ts"

const base = Layer.merge(NodeFileSystem.layer, Host.layerMemory({ env: PROBE_ENV, cwd: "/", pid: process.pid }))
const real = Layer.provideMerge(Layer.merge(layerProcessTracker, layerProcessLauncher), base)

const startWorker = Effect.fnUntraced(function* (script: string, ...args: Array<string>) {
  const tracker = yield* ProcessTracker
  const workerId = crypto.randomUUID()
  const env = { ...PROBE_ENV, MUSTER_WORKER_ID: workerId }
  const root = yield* (yield* ProcessLauncher).detach({ argv: ["sh", "-c", script, "sh", ...args], env }, {})
  const owner = { workerId, roots: [root] }
  yield* Effect.addFinalizer(() => Effect.orDie(tracker.terminate(owner, 0)))
  const commands = Effect.map(tracker.owned(owner), (all) => all.map(({ argv }) => argv.join(" ")).sort())
  return { owner, root, commands }
})

describe("this machine's processes", () => {
  for (const { name, run } of processTrackerContract) it.live(name, () => Effect.provide(run, real))
})

describe.runIf(process.platform === "linux")("on Linux", () => {
  it.live("setsid and nohup children are ended after their parent has gone", () =>
    Effect.gen(function* () {
      const { owner, commands } = yield* startWorker("setsid sleep 301 & nohup sleep 302 &")
      yield* eventually(commands, (all) => all.join() === "sleep 301,sleep 302")
      expect(yield* (yield* ProcessTracker).terminate(owner)).toHaveLength(2)
      expect(yield* commands).toEqual([])
    }).pipe(Effect.scoped, Effect.provide(real)),
  )

  it.live("the processor time of commands that have ended counts for the one that ran them", () =>
    Effect.gen(function* () {
      const busy = yield* startWorker("while :; do head -c 1000000 /dev/zero | cksum; done")
      const idle = yield* startWorker("exec sleep 300")
      const each = (yield* ProcessTracker).ownedByEach([busy.owner, idle.owner])
      const [, [sleeper]] = yield* eventually(each, ([[shell]]) => shell.cpuMs > 100)
      expect(sleeper.cpuMs).toBeLessThan(50)
    }).pipe(Effect.scoped, Effect.provide(real)),
  )

  it.live("an unmarked child that ignores TERM is killed, though its parent died first", () =>
    Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const { owner, commands } = yield* startWorker(`env -i sh -c "trap '' TERM; exec sleep 301" & wait`)
      yield* eventually(commands, (all) => all.includes("sleep 301"))
      const ended = yield* tracker.terminate(owner, "100 millis")
      expect(ended).toHaveLength(2)
      expect(yield* Effect.filter(ended, ({ identity }) => tracker.isAlive(identity))).toEqual([])
    }).pipe(Effect.scoped, Effect.provide(real)),
  )

  it.live("a process gets time to clean up, and what it starts meanwhile is ended too", () =>
    Effect.gen(function* () {
      const file = `${yield* scratch}/cleaned`
      const { owner, commands } = yield* startWorker(
        `trap 'echo yes >"$1"; sleep 302 & exit' TERM; sleep 301 & wait`,
        file,
      )
      yield* eventually(commands, (all) => all.includes("sleep 301"))
      yield* (yield* ProcessTracker).terminate(owner, "30 seconds")
      expect([yield* textOf(file), yield* commands]).toEqual(["yes\n", []])
    }).pipe(Effect.scoped, Effect.provide(real)),
  )

  it.live("a zombie counts as gone, and a name with brackets and spaces misleads nothing", () =>
    Effect.gen(function* () {
      const tracker = yield* ProcessTracker
      const folder = yield* scratch
      fs.symlinkSync("/bin/sleep", `${folder}/a) Z 1 (b`)
      const script = `sleep 301 & echo $! >"$1/child"; exec "$1/a) Z 1 (b" 300`
      const { root, commands } = yield* startWorker(script, folder)
      yield* eventually(commands, (all) => all.includes(`${folder}/a) Z 1 (b 300`))
      const child = Number(yield* textOf(`${folder}/child`))
      process.kill(child, "SIGKILL")
      yield* eventually(textOf(`/proc/${child}/stat`), (stat) => stat.includes(") Z "))
      expect([yield* tracker.identify(child), yield* tracker.isAlive(root)]).toEqual([undefined, true])
    }).pipe(Effect.scoped, Effect.provide(real)),
  )

  it.live("the ps table, on a stand-in that gives procps the flags of macOS, finds and ends a worker", () =>
    Effect.gen(function* () {
      const bin = yield* scratch
      fs.writeFileSync(`${bin}/sysctl`, "#!/bin/sh\necho BOOT-1\n", { mode: 0o755 })
      const { owner, root, commands } = yield* startWorker("(sleep 301 &); exec sleep 300")
      const poser = yield* startWorker("sleep 300; :", `MUSTER_WORKER_ID=${owner.workerId}`)
      yield* eventually(commands, (all) => all.join() === "sleep 300,sleep 301")
      const orphan = (yield* (yield* ProcessTracker).owned(owner)).find(({ argv }) => argv[1] === "301")!.identity.pid
      // As on macOS, the orphan's parent is process 1, and its environment is hidden.
      const ps = `#!/bin/sh
        case "$*" in
          -E*) shift; /bin/ps "$@" e | /bin/sed 's/^ *${orphan} .*/${orphan} sleep 301/' ;;
          *pgid*) /bin/ps "$@" | /bin/sed 's/^ *${orphan}  *[0-9]* /${orphan} 1 /' ;;
          *) exec /bin/ps "$@" ;;
        esac`
      fs.writeFileSync(`${bin}/ps`, ps, { mode: 0o755 })
      yield* Effect.gen(function* () {
        const tracker = yield* ProcessTracker
        expect(yield* tracker.identify(root.pid)).toEqual({
          pid: root.pid,
          started: expect.stringMatching(/^\w{3} \w{3} +\d+ \d\d:\d\d:\d\d \d{4}$/),
          boot: "BOOT-1",
        })
        const ended = yield* tracker.terminate({ workerId: owner.workerId, roots: [] })
        expect(ended.map(({ cpuMs }) => cpuMs)).toEqual([0, 0])
        expect(ended.map(({ argv }) => argv.join(" ")).sort()).toEqual(["sleep 300", "sleep 301"])
      }).pipe(Effect.provide(Layer.provide(Layer.fresh(layerProcessTrackerOnTable), layerPsTable(bin))))
      expect([yield* commands, yield* (yield* ProcessTracker).isAlive(poser.root)]).toEqual([[], true])
    }).pipe(Effect.scoped, Effect.provide(real)),
  )
})

describe("the launcher", () => {
  it.live("interrupting a run ends the program and its children", () =>
    Effect.gen(function* () {
      const owner = { workerId: crypto.randomUUID(), roots: [] }
      const owned = (yield* ProcessTracker).owned(owner)
      const program = { argv: ["sh", "-c", "sleep 300 & wait"], env: { MUSTER_WORKER_ID: owner.workerId } }
      const running = yield* Effect.fork((yield* ProcessLauncher).run(program))
      yield* eventually(owned, (all) => all.length === 2)
      yield* Fiber.interrupt(running)
      expect(yield* eventually(owned, (all) => all.length === 0)).toEqual([])
    }).pipe(Effect.provide(real)),
  )

  it.live("a run returns though a daemon that it started holds its output open", () =>
    Effect.gen(function* () {
      const workerId = crypto.randomUUID()
      const program = { argv: ["sh", "-c", "sleep 300 & echo started"], env: { MUSTER_WORKER_ID: workerId } }
      expect((yield* (yield* ProcessLauncher).run(program)).stdout).toBe("started\n")
      expect(yield* (yield* ProcessTracker).terminate({ workerId, roots: [] })).toHaveLength(1)
    }).pipe(Effect.provide(real)),
  )

  it.live("a missing directory and a NUL are named as the cause, and no value is echoed", () =>
    Effect.gen(function* () {
      const { run } = yield* ProcessLauncher
      expect((yield* Effect.flip(run({ argv: ["true"], cwd: "/no/such" }))).message).toContain("/no/such doesn't exist")
      const { message } = yield* Effect.flip(run({ argv: ["true"], env: { KEY: "secret\0" } }))
      expect([message.includes("NUL"), message.includes("secret")]).toEqual([true, false])
    }).pipe(Effect.provide(real)),
  )

  it.live("a foreground program gives a signal's exit code, and ends with its scope", () =>
    Effect.gen(function* () {
      const { foreground } = yield* ProcessLauncher
      const sleeper = yield* Effect.scoped(foreground({ argv: ["sleep", "300"] }))
      expect([yield* sleeper.exitCode, yield* (yield* ProcessTracker).isAlive(sleeper.identity)]).toEqual([143, false])
    }).pipe(Effect.provide(real)),
  )
})
