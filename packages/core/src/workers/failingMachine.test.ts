import { Error as PlatformError, FileSystem } from "@effect/platform"
import { describe, expect } from "@effect/vitest"
import { EventLogError, explain, SettingsError, TerminalError } from "@muster/contracts"
import { Clock, Context, Effect, TestClock } from "effect"
import { SessionRegistry, Settings, TerminalBackend } from "../internal.ts"
import { bounded, takeLock } from "../system/patience.ts"
import { work } from "../testing/index.ts"
import { agents, elsewhere, eventTypes, files, processes, stateOf, test, workers } from "./fixtures/inMemory.ts"

const folderOf = (name: string) => Effect.map(workers.get(name), ({ id }) => `/home/dev/.muster/workers/${id}`)

const onFullDisk = Effect.fnUntraced(function* <A, E, R>(effect: Effect.Effect<A, E, R>) {
  const noSpace = new PlatformError.SystemError({ module: "FileSystem", method: "write", reason: "Unknown" })
  const update = () => new EventLogError({ reason: "DiskFull", message: "The disk is full." })
  const services = Context.make(SessionRegistry, { ...(yield* SessionRegistry), update }).pipe(
    Context.add(FileSystem.FileSystem, { ...(yield* FileSystem.FileSystem), writeFileString: () => noSpace }),
  )
  return yield* Effect.provide(elsewhere(effect), services)
})

const withSilentTerminal = Effect.fnUntraced(function* <A, E, R>(effect: Effect.Effect<A, E, R>) {
  const late = (seconds: number) => new TerminalError({ message: `No answer in ${seconds} s.` })
  const list = () => bounded("10 seconds", late)(Effect.never)
  return yield* Effect.provideService(elsewhere(effect), TerminalBackend, { ...(yield* TerminalBackend), list })
})

for (const agent of ["claude", "codex"] as const)
  describe(`${agent}, on a failing machine`, () => {
    const spawn = (name: string, headless = false) =>
      workers.spawn({ name, agent, headless, worktree: false, prompt: "hello" }, { wait: true })

    for (const headless of [false, true])
      test(`a ${headless ? "headless" : "terminal"} turn's end is seen though it can't be logged, and is logged once later`, function* () {
        yield* agents.on("slow", [work("1 minute")])
        const { id } = (yield* spawn("ada", headless)).worker
        const { messageId } = yield* workers.send("ada", "slow")
        const before = yield* eventTypes
        expect((yield* onFullDisk(workers.wait(["ada"]))).replies[id]?.text).toBe("Reply to: slow")
        expect((yield* onFullDisk(workers.awaitReply("ada", messageId))).reply?.text).toBe("Reply to: slow")
        expect(yield* onFullDisk(workers.list())).toMatchObject([{ state: "idle" }])
        // The next turn would build on what isn't logged.
        expect((yield* Effect.flip(onFullDisk(workers.send("ada", "more")))).message).toBe("The disk is full.")
        expect((yield* workers.wait(["ada"])).replies[id]?.text).toBe("Reply to: slow")
        expect(yield* eventTypes).toEqual([...before, "worker_idle"])
      })

    test("close ends an agent though nothing can be written, a busy one only by force", function* () {
      yield* agents.on("slow", [work("1 hour")])
      yield* Effect.all([spawn("ada"), spawn("bob"), workers.send("bob", "slow")])
      const close = (name: string, force = false) => Effect.flip(onFullDisk(workers.close(name, { force })))
      expect((yield* close("ada")).message).toContain("ada's processes were ended, but its close isn't finished")
      yield* close("bob")
      expect([yield* stateOf("ada"), yield* stateOf("bob")]).toEqual(["stopped", "busy"])
      yield* close("bob", true)
      expect(yield* processes).toEqual([])
      expect((yield* workers.close("ada")).worker.state).toBe("closed")
    })

    test("with broken settings, only force ends an agent, and the others go on", function* () {
      yield* Effect.all([spawn("ada"), spawn("bob")])
      const broken = { ...(yield* Settings), current: new SettingsError({ message: "config.json is no JSON." }) }
      const close = (force: boolean) =>
        Effect.flip(Effect.provideService(elsewhere(workers.close("ada", { force })), Settings, broken))
      expect([(yield* close(false)).message, yield* stateOf("ada")]).toEqual(["config.json is no JSON.", "idle"])
      expect((yield* close(true)).message).toMatch(/^ada's processes were ended.*config.json is no JSON/)
      expect([yield* stateOf("ada"), yield* stateOf("bob")]).toEqual(["stopped", "idle"])
    })

    test("a worker's lock that someone keeps is named, and only force ends the agent without it", function* () {
      yield* spawn("ada")
      const lock = `${yield* folderOf("ada")}/lock`
      yield* Effect.gen(function* () {
        yield* takeLock(lock)
        expect((yield* Effect.flip(workers.interrupt("ada"))).message).toContain(`${lock} did not come free in 30 s`)
        expect(explain(yield* Effect.flip(workers.close("ada")))).toContain("--force")
        expect(yield* stateOf("ada")).toBe("idle")
        yield* Effect.flip(workers.close("ada", { force: true }))
        expect(yield* processes).toEqual([])
      }).pipe(Effect.scoped)
    })

    test("a silent terminal costs its own workers alone, within the timeout, and they can be closed", function* () {
      yield* agents.on("slow", [work("1 minute")])
      yield* Effect.all([spawn("ada"), spawn("bob", true), workers.send("bob", "slow")])
      const started = yield* Clock.currentTimeMillis
      expect(yield* withSilentTerminal(workers.wait(["ada"], { timeout: "3 seconds" }))).toMatchObject({
        timedOut: true,
        workers: [{ state: "unknown", evidence: { detail: "No answer in 3 s." } }],
      })
      expect((yield* Clock.currentTimeMillis) - started).toBe(3000)
      expect(yield* withSilentTerminal(workers.wait("all"))).toMatchObject({
        timedOut: false,
        workers: [{ state: "unknown" }, { state: "idle" }],
      })
      expect((yield* withSilentTerminal(workers.close("ada"))).worker.state).toBe("closed")
      expect(yield* processes).toEqual([])
    })

    test("a damaged reply costs that reply alone", function* () {
      const [, bob] = yield* Effect.all([spawn("ada"), spawn("bob")])
      const turns = `${yield* folderOf("ada")}/turns`
      for (const name of yield* files.readDirectory(turns)) yield* files.writeFileString(`${turns}/${name}`, "")
      const { workers: seen, replies } = yield* workers.wait("all")
      expect([seen.length, Object.keys(replies)]).toEqual([2, [bob.worker.id]])
    })

    test("a transcript that is emptied is followed from its start, and one that comes back repeats no turn", function* () {
      const path = (yield* spawn("ada")).worker.transcriptPath!
      const [whole, before] = [yield* files.readFileString(path), yield* eventTypes]
      for (const text of ["", whole, ""]) {
        yield* files.writeFileString(path, text)
        yield* TestClock.adjust("1 second")
        expect([yield* stateOf("ada"), yield* eventTypes]).toEqual(["idle", before])
      }
      const { reply } = yield* workers.send("ada", "again", { wait: true, timeout: "10 seconds" })
      expect(reply?.text).toBe("Reply to: again")
    })
  })
