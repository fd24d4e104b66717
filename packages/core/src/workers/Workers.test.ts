import { describe, expect } from "@effect/vitest"
import { type SpawnRequest, TerminalError } from "@muster/contracts"
import { Array, Clock, Effect, Fiber, Stream, TestClock } from "effect"
import { SessionRegistry, TerminalBackend, Workers, Worktrees } from "../internal.ts"
import { crash, MemoryMachine, work } from "../testing/index.ts"
import { ask, fail, remark, say, shell } from "../testing/script/steps.ts"
import {
  agents,
  elsewhere,
  events,
  eventTypes,
  files,
  machine,
  paneOf,
  processes,
  prompts,
  startByHand,
  stateOf,
  tagOf,
  test,
  typeInto,
  workers,
} from "./fixtures/inMemory.ts"

const expectNothingLeft = Effect.gen(function* () {
  expect([yield* workers.list({ all: true }), yield* processes, yield* (yield* Worktrees).list()]).toEqual([[], [], []])
  expect(yield* Effect.orElseSucceed(files.readDirectory("/home/dev/.muster/workers"), () => [])).toEqual([])
})

for (const agent of ["claude", "codex"]) {
  for (const headless of [false, true]) {
    const spawn = (request: SpawnRequest = {}) => workers.spawn({ name: "ada", agent, headless, ...request })

    describe(`${agent}, ${headless ? "headless" : "in a terminal"}`, () => {
      test("messages from many senders go once each, in the order that they were queued, each with its own reply", function* () {
        yield* agents.on("slow", [work("1 minute")])
        yield* spawn({ prompt: "slow" })
        const sent = yield* Effect.forEach(["one", "two", "two", "three"], (text) =>
          elsewhere(workers.send("ada", text)),
        )
        expect(sent.at(-1)!.worker.queued.map(({ preview }) => preview)).toEqual(["one", "two", "two", "three"])
        yield* workers.wait(["ada"])
        expect(yield* prompts).toEqual(["slow", "one", "two", "two", "three"])
        const results = yield* Effect.forEach(sent, ({ messageId }) => workers.awaitReply("ada", messageId))
        expect(results.map(({ reply }) => reply?.text)).toEqual(
          ["one", "two", "two", "three"].map((text) => `Reply to: ${text}`),
        )
      })

      test("senders who race each get the reply to their own message", function* () {
        yield* spawn()
        const texts = ["a", "b", "c", "d"]
        const sending = Effect.forEach(texts, (text) => elsewhere(workers.send("ada", text, { wait: true })), {
          concurrency: 4,
        })
        expect((yield* sending).map(({ reply }) => reply?.text)).toEqual(texts.map((text) => `Reply to: ${text}`))
        expect((yield* prompts).sort()).toEqual(texts)
      })

      test("a timeout returns on time, and the turn and the queue go on", function* () {
        yield* agents.on("slow", [work("2 minutes"), say("Done.")])
        const { messageId } = yield* spawn({ prompt: "slow" })
        const start = yield* Clock.currentTimeMillis
        expect(yield* workers.wait(["ada"], { timeout: "10 seconds" })).toMatchObject({ timedOut: true, replies: {} })
        const late = yield* workers.send("ada", "next", { wait: true, timeout: "5 seconds" })
        expect(late).toMatchObject({ timedOut: true, delivery: "queued", reply: undefined })
        expect((yield* Clock.currentTimeMillis) - start).toBe(15_000)
        expect((yield* workers.awaitReply("ada", messageId!)).reply?.text).toBe("Done.")
        expect((yield* workers.awaitReply("ada", late.messageId)).reply?.text).toBe("Reply to: next")
      })

      test("a worker is stuck only after ten silent minutes, and no longer once it speaks", function* () {
        yield* agents.on("slow", [
          work("9 minutes"),
          remark("Still here."),
          work("15 minutes"),
          remark("Back."),
          work("1 hour"),
        ])
        yield* spawn({ prompt: "slow" })
        const marks = yield* Effect.forEach([8, 3, 7, 4, 3], (minutes) =>
          Effect.zipRight(
            TestClock.adjust(minutes * 60_000),
            Effect.map(workers.get("ada"), ({ stuck }) => stuck),
          ),
        )
        expect(marks).toEqual([false, false, false, true, false])
      })

      test("a turn that nobody watched is logged once, at its own time, however many then look", function* () {
        yield* agents.on("slow", [work("1 minute")])
        yield* elsewhere(spawn({ prompt: "slow" }))
        yield* TestClock.adjust("1 hour")
        yield* Effect.all(Array.replicate(elsewhere(workers.list()), 4), { concurrency: 4 })
        const logged = yield* events
        expect(yield* eventTypes).toEqual(["worker_started", "worker_active", "worker_idle"])
        const idle = logged.find(({ type }) => type === "worker_idle")!
        expect([idle.ts, idle.data.at]).toEqual([expect.stringContaining("T10:00"), expect.stringContaining("T09:01")])
        yield* Effect.zip(workers.list(), workers.get("ada"))
        expect(yield* events).toEqual(logged)
        expect(JSON.stringify(logged)).not.toContain("slow")
      })

      test("what was queued at a crash goes after the resume, and the cut-off prompt isn't sent again", function* () {
        yield* agents.on("risky", [work("1 minute"), crash()])
        const { messageId } = yield* spawn({ prompt: "risky" })
        yield* workers.send("ada", "next")
        expect((yield* workers.wait(["ada"])).workers).toMatchObject([
          { state: "stopped", queued: [{ preview: "next" }] },
        ])
        expect((yield* workers.awaitReply("ada", messageId!)).reply?.outcome).not.toBe("completed")
        yield* workers.resume("ada")
        yield* workers.wait(["ada"])
        expect(yield* prompts).toEqual(["risky", "next"])
      })

      test("a failed turn doesn't hold up the queue, and the next turn clears its error", function* () {
        yield* agents.on("break", [work("1 minute"), fail(529, "Overloaded")])
        const { messageId } = yield* spawn({ prompt: "break" })
        const next = yield* workers.send("ada", "next", { wait: true })
        expect([next.reply?.outcome, next.worker.lastError]).toEqual(["completed", null])
        expect((yield* workers.awaitReply("ada", messageId!)).reply).toMatchObject({
          outcome: "failed",
          text: expect.stringContaining("Overloaded"),
        })
      })

      test("a busy worker closes only by force, which fails what was queued and ends its processes", function* () {
        yield* agents.on("slow", [work("1 hour")])
        yield* spawn({ prompt: "slow" })
        const { messageId } = yield* workers.send("ada", "next")
        expect(yield* tagOf(workers.close("ada"))).toBe("WorkerStateError")
        expect(yield* workers.close("ada", { force: true })).toMatchObject({
          worker: { state: "closed" },
          worktree: { removed: true },
        })
        yield* workers.close("ada")
        expect(yield* tagOf(workers.awaitReply("ada", messageId))).toBe("DeliveryError")
        expect([yield* processes, yield* prompts]).toEqual([[], ["slow"]])
        expect((yield* eventTypes).filter((type) => type === "worker_closed")).toHaveLength(1)
      })

      test("a closed worker comes back with its worktree, model and conversation", function* () {
        const { worker } = yield* spawn({ model: "small" })
        yield* workers.send("ada", "first", { wait: true })
        yield* workers.close("ada")
        yield* workers.resume("ada")
        yield* workers.send("ada", "second", { wait: true })
        expect(yield* agents.turns("second")).toMatchObject([
          { model: "small", history: ["first", "Reply to: first", "second"] },
        ])
        expect(yield* files.exists(`${worker.cwd}/README.md`)).toBe(true)
      })

      test("after a reboot, the stranger with its pid and pane is neither typed into nor ended", function* () {
        yield* agents.on("slow", [work("1 hour")])
        const { worker: old } = yield* spawn({ prompt: "slow" })
        const pids = Effect.map(
          processes,
          Array.map(({ identity }) => identity.pid),
        )
        const before = yield* pids
        yield* (yield* MemoryMachine).reboot
        const { worker: stranger } = yield* spawn({ name: "bob", prompt: "slow too" })
        expect([yield* pids, stranger.terminalId]).toEqual([before, old.terminalId])
        expect(yield* stateOf("ada")).toBe("stopped")
        expect(yield* tagOf(workers.send("ada", "hello"))).toBe("WorkerStateError")
        yield* Effect.ignore(workers.interrupt("ada"))
        yield* workers.close("ada", { force: true })
        expect([yield* pids, yield* stateOf("bob"), yield* prompts]).toEqual([before, "busy", ["slow", "slow too"]])
      })

      test("an agent that dies as it starts fails the spawn with its last words, and leaves nothing", function* () {
        yield* machine.install(agent, (self) => Effect.as(self.stderr("unknown option --x\n"), 2))
        expect((yield* Effect.flip(spawn({ prompt: "hello" }))).message).toContain("unknown option --x")
        yield* expectNothingLeft
      })
    })
  }

  const spawn = (request: SpawnRequest = {}) => workers.spawn({ name: "ada", agent, ...request })

  describe(`a person at the pane of ${agent}`, () => {
    test("has each of their turns logged, though nobody looked in between", function* () {
      yield* spawn()
      const pane = yield* paneOf("ada")
      for (const text of ["one", "two"])
        yield* Effect.zipRight((yield* TerminalBackend).paste(pane, text, ["Enter"]), TestClock.adjust("1 minute"))
      yield* workers.list()
      expect(yield* eventTypes).toEqual([
        "worker_started",
        "worker_active",
        "worker_idle",
        "worker_active",
        "worker_idle",
      ])
    })

    test("keeps their draft, which is never sent", function* () {
      yield* spawn()
      yield* typeInto("ada", "half a thought", false)
      yield* workers.send("ada", "hello", { wait: true })
      expect([yield* prompts, yield* workers.screen("ada")]).toEqual([
        ["hello"],
        expect.stringContaining("half a thought"),
      ])
    })

    test("starts a new session, which is then the one that is resumed", function* () {
      const { worker } = yield* workers.spawn({ name: "ada", agent, prompt: "old" }, { wait: true })
      yield* typeInto("ada", agent === "claude" ? "/clear" : "/new")
      const { sessionId } = (yield* workers.send("ada", "new", { wait: true })).worker
      expect(sessionId).not.toBe(worker.sessionId)
      yield* agents.crash("ada")
      yield* workers.resume("ada")
      yield* workers.send("ada", "last", { wait: true })
      expect(yield* agents.turns("last")).toMatchObject([{ sessionId, history: ["new", "Reply to: new", "last"] }])
    })

    test("has an agent of their own, which can be adopted and messaged", function* () {
      const id = yield* startByHand([agent, "--no-daemon"], "/home/dev/shop")
      expect(yield* (yield* Workers).discover).toMatchObject([{ terminalId: id, agent, obstacle: null }])
      yield* workers.adopt(id, { name: "ada" })
      expect((yield* workers.send("ada", "hello", { wait: true })).reply?.text).toBe("Reply to: hello")
      expect(yield* (yield* Workers).discover).toEqual([])
    })
  })

  describe(`the dialogs of ${agent}`, () => {
    test(
      "a first prompt waits behind the trust dialog until someone approves",
      function* () {
        const { worker, delivery } = yield* spawn({ prompt: "hello" })
        yield* TestClock.adjust("1 minute")
        expect([worker.waitingFor?.kind, delivery, yield* stateOf("ada"), yield* prompts]).toEqual([
          "trust",
          "queued",
          "waiting",
          [],
        ])
        yield* workers.approve("ada")
        yield* workers.wait(["ada"])
        expect(yield* prompts).toEqual(["hello"])
        expect((yield* spawn({ name: "bob", trust: true })).worker.state).toBe("idle")
      },
      { trusted: false },
    )

    test("a queued message never answers a dialog, and an old request's approval never answers a new one", function* () {
      yield* agents.on("clean", [
        work("1 minute"),
        shell("rm a", { approval: true }),
        shell("rm b", { approval: true }),
      ])
      yield* spawn({ prompt: "clean" })
      yield* workers.send("ada", "next")
      const request = (yield* workers.wait(["ada"])).workers[0]!.waitingFor!.requestId
      yield* TestClock.adjust("1 minute")
      yield* workers.approve("ada", { request })
      yield* workers.wait(["ada"])
      expect(yield* tagOf(workers.approve("ada", { request }))).toBe("WorkerStateError")
      expect([(yield* workers.get("ada")).waitingFor?.summary, yield* prompts]).toEqual([
        expect.stringContaining("rm b"),
        ["clean"],
      ])
      yield* workers.deny("ada")
      yield* workers.wait(["ada"])
      expect([yield* prompts, yield* tagOf(workers.approve("ada"))]).toEqual([["clean", "next"], "WorkerStateError"])
    })

    test("a question takes free words", function* () {
      yield* agents.on("pick", [ask("Which?", ["Red", "Blue"]), say(({ toolResults }) => toolResults.join())])
      const { messageId } = yield* workers.spawn({ name: "ada", agent, prompt: "pick" }, { wait: true })
      yield* workers.answer("ada", "Green, please")
      expect((yield* workers.awaitReply("ada", messageId!)).reply?.text).toBe("Green, please")
    })

    test("a message sent now joins the running turn, ahead of the queue", function* () {
      yield* agents.on("slow", [work("1 minute"), work("1 hour")])
      yield* spawn({ prompt: "slow" })
      yield* workers.send("ada", "later")
      expect((yield* workers.send("ada", "steer", { now: true, wait: true })).reply?.text).toBe("Reply to: steer")
      yield* workers.wait(["ada"])
      expect(yield* prompts).toEqual(["slow", "steer", "later"])
      expect((yield* eventTypes).filter((type) => type === "worker_idle")).toHaveLength(2)
    })
  })
}

describe("spawning", () => {
  test("a missing agent, a missing directory, a bad base and an empty prompt each leave nothing", function* () {
    yield* machine.install("codex", undefined)
    const requests: Array<SpawnRequest> = [
      { agent: "codex" },
      { dir: "/no/such" },
      { base: "nowhere" },
      { prompt: " " },
    ]
    const tags = yield* Effect.forEach(requests, (request) => tagOf(workers.spawn(request)))
    expect(tags).toEqual(["LaunchError", "LaunchError", "WorktreeError", "InvalidInputError"])
    yield* expectNothingLeft
  })

  test("a word among the agent's arguments, which it would run as a prompt at each launch, is refused", function* () {
    expect(yield* tagOf(workers.spawn({ args: ["delete it all"] }))).toBe("InvalidInputError")
    yield* expectNothingLeft
  })

  test("a headless Codex refuses a slash command, which would reach its model as text", function* () {
    yield* workers.spawn({ name: "ada", agent: "codex", headless: true })
    expect(yield* tagOf(workers.send("ada", "/compact", { command: true }))).toBe("InvalidInputError")
    expect(yield* prompts).toEqual([])
  })

  test("a terminal that refuses leaves nothing, and the name and branch are free again", function* () {
    const refusing = { ...(yield* TerminalBackend), open: () => new TerminalError({ message: "No." }) }
    const spawning = elsewhere(workers.spawn({ name: "ada" })).pipe(Effect.provideService(TerminalBackend, refusing))
    expect(yield* tagOf(spawning)).toBe("TerminalError")
    yield* expectNothingLeft
    expect((yield* workers.spawn({ name: "ada" })).worker.worktree).toMatchObject({
      branch: "ada",
      path: "/home/dev/shop/.worktrees/ada",
    })
  })

  test("a spawn that is interrupted leaves nothing", function* () {
    yield* machine.install("claude", () => Effect.never)
    const spawning = yield* Effect.fork(workers.spawn())
    yield* TestClock.adjust("1 second")
    expect(yield* processes).toHaveLength(1)
    yield* Fiber.interrupt(spawning)
    yield* expectNothingLeft
  })

  test("of several spawns with one name, one wins and the others leave it alone", function* () {
    const all = yield* Effect.all(Array.replicate(Effect.either(elsewhere(workers.spawn({ name: "ada" }))), 4), {
      concurrency: 4,
    })
    expect(Array.getLefts(all).map(({ _tag }) => _tag)).toEqual(Array.replicate("NameTakenError", 3))
    expect([yield* stateOf("ada"), (yield* processes).length]).toEqual(["idle", 1])
  })

  test(
    "max_workers holds under a race and for a resume, and a closed worker makes room",
    function* () {
      const all = yield* Effect.all(Array.replicate(Effect.either(elsewhere(workers.spawn())), 5), { concurrency: 5 })
      expect(Array.getLefts(all).map(({ _tag }) => _tag)).toEqual(Array.replicate("TooManyWorkersError", 3))
      const { name } = Array.getRights(all)[0]!.worker
      yield* workers.close(name)
      yield* workers.spawn()
      expect(yield* tagOf(workers.resume(name))).toBe("TooManyWorkersError")
      expect(yield* processes).toHaveLength(2)
      expect(yield* (yield* Worktrees).list()).toHaveLength(2)
    },
    { overrides: { max_workers: 2 } },
  )

  test(
    "a worker gets its caller's environment, less the caller's own session, and the log gets none of it",
    function* () {
      const { worker } = yield* workers.spawn({ env: { EXTRA: "secret-2" } })
      const { env } = (yield* processes)[0]!
      expect([env.API_KEY, env.EXTRA, env.CLAUDECODE, env.MUSTER_WORKER_ID]).toEqual([
        "secret-1",
        "secret-2",
        undefined,
        worker.id,
      ])
      expect(JSON.stringify(yield* events)).not.toContain("secret")
    },
    { env: { API_KEY: "secret-1", CLAUDECODE: "1", MUSTER_WORKER_ID: "coordinator" } },
  )

  test("a session that a worker holds can be taken over only once that worker is closed", function* () {
    const { sessionId } = (yield* workers.spawn({ name: "ada", prompt: "first", worktree: false }, { wait: true }))
      .worker
    expect((yield* Effect.flip(workers.spawn({ resume: sessionId! }))).message).toContain("open elsewhere")
    yield* workers.close("ada")
    yield* workers.spawn({ resume: sessionId!, prompt: "second" }, { wait: true })
    expect(yield* agents.turns("second")).toMatchObject([{ history: ["first", "Reply to: first", "second"] }])
    expect(yield* tagOf(workers.resume("ada"))).toBe("LaunchError")
  })
})

describe("watching", () => {
  const spawnTimed = Effect.gen(function* () {
    yield* agents.on(/\d/, ({ prompt }) => [work(Number(prompt) * 60_000)])
    for (const [name, prompt] of Object.entries({ slow: "3", quick: "1" })) yield* workers.spawn({ name, prompt })
  })

  test("a wait for any returns the first to finish, and a wait for all returns every reply", function* () {
    yield* spawnTimed
    expect((yield* workers.wait(["slow", "quick"], { any: true })).workers).toMatchObject([{ name: "quick" }])
    const { workers: done, replies } = yield* workers.wait(["slow", "quick"])
    expect(done.map(({ id }) => replies[id]?.text)).toEqual(["Reply to: 3", "Reply to: 1"])
  })

  test("a worker that needs a person ends a wait at once, and is listed first", function* () {
    yield* spawnTimed
    yield* agents.on("push", [work("10 seconds"), shell("git push", { approval: true })])
    yield* workers.spawn({ name: "asker", prompt: "push" })
    expect((yield* workers.wait("all")).workers.map(({ state }) => state)).toEqual(["busy", "busy", "waiting"])
    expect((yield* workers.list())[0]!.name).toBe("asker")
  })

  test("a watcher sees each state in order, a crash included", function* () {
    yield* agents.on("go", [work("1 minute"), say("Done.")])
    yield* workers.spawn({ name: "ada" })
    const states = (yield* Workers).watch().pipe(
      Stream.map(([ada]) => ada!.state),
      Stream.changes,
      Stream.take(4),
    )
    const watching = yield* Effect.fork(Stream.runCollect(states))
    yield* TestClock.adjust("1 second")
    yield* workers.send("ada", "go", { wait: true })
    yield* TestClock.adjust("5 seconds")
    yield* agents.crash("ada")
    expect([...(yield* Fiber.join(watching))]).toEqual(["idle", "busy", "idle", "stopped"])
  })
})

describe("closing", () => {
  test(
    "uncommitted work shows in the diff and outlives the close, until it is discarded",
    function* () {
      yield* agents.on("write", [shell("touch notes.txt")])
      const { worker } = yield* workers.spawn({ name: "ada", prompt: "write" }, { wait: true })
      expect(yield* workers.diff("ada")).toContain("+work")
      expect((yield* workers.close("ada")).worktree).toMatchObject({
        removed: false,
        keptBecause: [expect.stringContaining("notes.txt")],
      })
      expect((yield* workers.close("ada", { discard: true })).worktree?.removed).toBe(true)
      expect(yield* files.exists(worker.cwd)).toBe(false)
    },
    { tools: (_, cwd) => Effect.as(Effect.orDie(files.writeFileString(`${cwd}/notes.txt`, "work\n")), "ok") },
  )

  test("what a crashed agent left running is ended, and other workers are spared", function* () {
    const { worker } = yield* workers.spawn({ name: "ada" })
    yield* workers.spawn({ name: "bob" })
    yield* machine.start(
      { argv: ["server"], cwd: "/", env: { MUSTER_WORKER_ID: worker.id } },
      { body: () => Effect.never },
    )
    yield* agents.crash("ada")
    yield* workers.close("ada")
    const { process } = yield* (yield* SessionRegistry).resolve("bob")
    expect((yield* processes).map(({ identity }) => identity)).toEqual([process])
  })
})
