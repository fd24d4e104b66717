import { describe, expect } from "@effect/vitest"
import { explain, FileError, type SpawnRequest, TerminalError } from "@muster/contracts"
import { Array, Clock, Effect, Fiber, TestClock } from "effect"
import { FileLock, FileReader, ProcessTracker, TerminalBackend } from "../internal.ts"
import { work } from "../testing/index.ts"
import {
  agents,
  elsewhere,
  events,
  files,
  processes,
  prompts,
  startByHand,
  stateOf,
  tagOf,
  test,
  typeInto,
  workers,
} from "./fixtures/inMemory.ts"
import { atEachPoint, killedAfter } from "./fixtures/kills.ts"

const folderOf = (name: string) => Effect.map(workers.get(name), ({ id }) => `/home/dev/.muster/workers/${id}`)

for (const agent of ["claude", "codex"]) {
  const spawn = (request: SpawnRequest = {}) => workers.spawn({ name: "ada", agent, worktree: false, ...request })

  /** A person resumes the session in a pane of their own, in another directory. */
  const resumeByHand = (sessionId: string) =>
    startByHand([agent, agent === "claude" ? "--resume" : "resume", sessionId, "--no-daemon"])

  describe(`${agent}, when muster is killed at any point`, () => {
    atEachPoint(
      "a message goes once, and a draft comes back",
      Effect.fnUntraced(function* (changes) {
        yield* spawn()
        yield* typeInto("ada", "half a thought", false)
        const wasKilled = yield* killedAfter(changes, workers.send("ada", "hello"))
        yield* workers.wait(["ada"])
        expect([yield* prompts, yield* workers.screen("ada")]).toEqual([
          ["hello"],
          expect.stringContaining("half a thought"),
        ])
        return wasKilled
      }),
    )

    atEachPoint(
      "a headless turn runs once, and its reply is kept",
      Effect.fnUntraced(function* (changes) {
        yield* spawn({ headless: true })
        const wasKilled = yield* killedAfter(changes, workers.send("ada", "hello"))
        const { workers: seen, replies } = yield* workers.wait(["ada"])
        expect([seen[0]!.state, replies[seen[0]!.id]?.text]).toEqual(["idle", "Reply to: hello"])
        expect(yield* prompts).toEqual(["hello"])
        return wasKilled
      }),
    )

    atEachPoint(
      "a slash command isn't typed twice",
      Effect.fnUntraced(function* (changes) {
        yield* spawn()
        const command = agent === "claude" ? "/clear" : "/new"
        const terminal = yield* TerminalBackend
        const pastes: Array<string> = []
        const paste: typeof terminal.paste = (pane, text, keys) =>
          Effect.tap(terminal.paste(pane, text, keys), () => pastes.push(text))
        const watched = Effect.provideService(TerminalBackend, { ...terminal, paste })
        const wasKilled = yield* watched(killedAfter(changes, workers.send("ada", command, { command: true })))
        const [worker] = (yield* watched(elsewhere(workers.wait(["ada"])))).workers
        // The changes are: queue it, note the attempt, type it, note that. Between the two notes nobody can know.
        const doubt = expect.stringContaining("may not have reached")
        const expected = changes === 2 ? [0, doubt] : changes === 3 ? [1, doubt] : [1, null]
        expect([pastes.length, worker!.lastError]).toEqual(expected)
        return wasKilled
      }),
    )

    atEachPoint(
      "a resume that is repeated leaves one agent",
      Effect.fnUntraced(function* (changes) {
        yield* spawn()
        yield* agents.crash("ada")
        const wasKilled = yield* killedAfter(changes, workers.resume("ada"))
        if ((yield* stateOf("ada")) === "stopped") yield* workers.resume("ada")
        expect(yield* processes).toHaveLength(1)
        return wasKilled
      }),
    )
  })

  describe(`${agent}, when things go wrong`, () => {
    test("a message that can't go into the turn goes first after it, though its sender has exited", function* () {
      yield* agents.on("slow", [work("1 minute")])
      yield* spawn({ prompt: "slow", headless: true })
      yield* elsewhere(workers.send("ada", "later"))
      yield* elsewhere(workers.send("ada", "urgent", { now: true }))
      yield* workers.wait(["ada"])
      expect(yield* prompts).toEqual(["slow", "urgent", "later"])
    })

    test("a message behind a slash command waits until the command has had time to open a menu", function* () {
      yield* agents.on("slow", [work("1 minute")])
      yield* spawn({ prompt: "slow" })
      const terminal = yield* TerminalBackend
      const times: Array<number> = []
      const paste: typeof terminal.paste = (...args) =>
        Effect.andThen(
          Effect.map(Clock.currentTimeMillis, (now) => times.push(now)),
          terminal.paste(...args),
        )
      const queue = Effect.all([
        workers.send("ada", "/model", { command: true }),
        workers.send("ada", "next", { wait: true }),
      ])
      yield* Effect.provideService(elsewhere(queue), TerminalBackend, { ...terminal, paste })
      expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(1500)
    })

    test("of two that take over one session at once, one is refused", function* () {
      const { sessionId } = (yield* workers.spawn(
        { name: "ada", agent, prompt: "first", worktree: false },
        { wait: true },
      )).worker
      yield* workers.close("ada")
      const both = Array.replicate(Effect.either(elsewhere(workers.spawn({ resume: sessionId! }))), 2)
      expect(Array.getLefts(yield* Effect.all(both, { concurrency: 2 }))).toMatchObject([{ _tag: "LaunchError" }])
    })

    test("a session that began in another directory is adopted and resumed with its history", function* () {
      const { sessionId } = (yield* workers.spawn(
        { name: "old", agent, prompt: "first", worktree: false },
        { wait: true },
      )).worker
      yield* workers.close("old")
      const id = yield* resumeByHand(sessionId!)
      const adoptions = ["ada", "bob"].map((name) => Effect.either(elsewhere(workers.adopt(id, { name }))))
      const adopted = Array.getRights(yield* Effect.all(adoptions, { concurrency: 2 }))
      expect(adopted).toHaveLength(1)
      const { name } = adopted[0]!
      expect((yield* workers.send(name, "second", { wait: true })).reply?.text).toBe("Reply to: second")
      yield* agents.crash(name)
      yield* workers.resume(name)
      yield* workers.send(name, "third", { wait: true })
      expect((yield* agents.turns("third"))[0]!.history).toContain("first")
    })

    test("a worker that crashed in a turn, and was restarted by hand, is idle once adopted", function* () {
      yield* agents.on("slow", [work("1 hour")])
      const { sessionId } = (yield* spawn({ prompt: "slow" })).worker
      yield* agents.crash("ada")
      expect(yield* workers.adopt(yield* resumeByHand(sessionId!))).toMatchObject({ name: "ada", state: "idle" })
    })

    for (const isArgvGuessed of [false, true])
      test(`an adopted agent's options are ${isArgvGuessed ? "dropped where they are a guess" : "kept"}`, function* () {
        const id = yield* startByHand([agent, "--no-daemon", "--model", "grand"])
        const tracker = yield* ProcessTracker
        const tree: typeof tracker.tree = (root) =>
          Effect.map(
            tracker.tree(root),
            Array.map((one) => ({ ...one, isArgvGuessed })),
          )
        yield* Effect.provideService(elsewhere(workers.adopt(id, { name: "ada" })), ProcessTracker, {
          ...tracker,
          tree,
        })
        yield* agents.crash("ada")
        yield* workers.resume("ada")
        expect((yield* processes).map(({ argv }) => argv.includes("grand"))).toEqual([!isArgvGuessed])
      })

    test("a stopped worker with messages queued closes only by force", function* () {
      yield* agents.on("slow", [work("1 hour")])
      yield* spawn({ prompt: "slow" })
      yield* workers.send("ada", "later")
      yield* agents.crash("ada")
      expect(explain(yield* Effect.flip(workers.close("ada")))).toMatch(/messages queued.*muster resume ada/)
      const { worker, warnings } = yield* workers.close("ada", { force: true })
      expect([worker.state, warnings.length]).toEqual(["closed", 1])
      expect(yield* files.readFileString(/kept in (.*)\.$/.exec(warnings[0]!)![1]!)).toContain("later")
    })

    test("a worker isn't stuck while its subagent writes", function* () {
      yield* agents.on("slow", [work("1 hour")])
      const { transcriptPath } = (yield* spawn({ prompt: "slow" })).worker
      const folder =
        agent === "claude" ? transcriptPath!.replace(/\.jsonl$/, "/subagents") : "/home/dev/.codex/sessions"
      const id = "00000000-0000-7000-8000-000000000000"
      yield* TestClock.adjust("9 minutes")
      yield* workers.get("ada")
      yield* files.makeDirectory(folder, { recursive: true })
      yield* files.writeFileString(`${folder}/agent-${id}.jsonl`, "{}\n")
      for (const { openFiles } of yield* processes)
        openFiles.add(`/home/dev/.codex/thread-writer-locks/${id}.lock`).add(`${folder}/agent-${id}.jsonl`)
      const isStuckAfter = (minutes: number) =>
        Effect.andThen(
          TestClock.adjust(minutes * 60_000),
          Effect.map(workers.get("ada"), ({ stuck }) => stuck),
        )
      expect(yield* Effect.forEach([2, 7, 4], isStuckAfter)).toEqual([false, false, true])
    })
  })
}

describe("damaged files", () => {
  for (const [what, text] of Object.entries({ empty: "", torn: '{"id":"x","text":"hal' })) {
    test(`a queued message whose file is ${what} fails alone, and says so`, function* () {
      yield* agents.on("slow", [work("1 minute")])
      yield* workers.spawn({ name: "ada", prompt: "slow" })
      const { messageId } = yield* elsewhere(workers.send("ada", "lost"))
      yield* elsewhere(workers.send("ada", "next"))
      const outbox = `${yield* folderOf("ada")}/outbox`
      yield* files.writeFileString(`${outbox}/${messageId}.json`, text)
      yield* files.writeFileString(`${outbox}/~stray.json`, "?")
      expect(yield* workers.list()).toHaveLength(1)
      expect((yield* Effect.flip(workers.awaitReply("ada", messageId, { timeout: "1 hour" }))).message).toContain(
        "damaged",
      )
      yield* workers.wait(["ada"])
      expect(yield* prompts).toEqual(["slow", "next"])
      expect((yield* events).filter(({ data }) => data.reason === "delivery_failed")).toHaveLength(1)
    })
  }

  test("a worker whose transcript can't be read is listed as unknown with the cause, and can be closed", function* () {
    const { transcriptPath } = (yield* workers.spawn({ name: "ada", prompt: "hi" }, { wait: true })).worker
    yield* workers.spawn({ name: "bob" })
    const reader = yield* FileReader
    const stat: typeof reader.stat = (path) =>
      path === transcriptPath ? new FileError({ path, message: "Permission denied." }) : reader.stat(path)
    const blocked = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
      Effect.provideService(elsewhere(effect), FileReader, { ...reader, stat })
    expect(yield* blocked(workers.list())).toMatchObject([
      { state: "unknown", evidence: { detail: "Permission denied." } },
      { state: "idle" },
    ])
    expect([yield* tagOf(blocked(workers.wait(["ada"]))), yield* tagOf(blocked(workers.send("ada", "hi")))]).toEqual([
      "FileError",
      "FileError",
    ])
    expect((yield* blocked(workers.close("ada"))).worker.state).toBe("closed")
  })

  test("a turn whose transcript is deleted ends when the agent is idle", function* () {
    yield* agents.on("slow", [work("1 hour")])
    const { worker, messageId } = yield* workers.spawn({ name: "ada", prompt: "slow" })
    yield* (yield* TerminalBackend).press({ id: worker.terminalId!, server: null }, ["Escape"])
    yield* TestClock.adjust("1 second")
    yield* files.remove(worker.transcriptPath!)
    expect((yield* workers.awaitReply("ada", messageId!, { timeout: "1 minute" })).reply?.outcome).toBe("interrupted")
  })

  test("a reply that is no longer kept isn't replaced by a later one", function* () {
    const { messageId } = yield* workers.spawn({ name: "ada", prompt: "first" }, { wait: true })
    const turns = `${yield* folderOf("ada")}/turns`
    for (const name of yield* files.readDirectory(turns)) yield* files.remove(`${turns}/${name}`)
    yield* workers.send("ada", "second", { wait: true })
    expect(yield* tagOf(workers.awaitReply("ada", messageId!))).toBe("DeliveryError")
  })

  test("a headless worker whose saved launch is damaged fails its message, with the cause", function* () {
    yield* workers.spawn({ name: "ada", headless: true })
    yield* files.writeFileString(`${yield* folderOf("ada")}/launch.json`, "{")
    expect((yield* Effect.flip(workers.send("ada", "hello"))).message).toContain("launch.json is damaged")
    expect((yield* workers.get("ada")).queued).toEqual([])
  })
})

describe("other processes", () => {
  test("a send times out on time while another holds the worker's lock, and its message goes later", function* () {
    yield* workers.spawn({ name: "ada" })
    const lock = (yield* FileLock).acquire(`${yield* folderOf("ada")}/lock`)
    yield* Effect.fork(Effect.scoped(Effect.andThen(lock, Effect.sleep("1 hour"))))
    yield* TestClock.adjust(0)
    const start = yield* Clock.currentTimeMillis
    expect(yield* workers.send("ada", "one", { wait: true, timeout: "2 seconds" })).toMatchObject({ timedOut: true })
    expect((yield* Clock.currentTimeMillis) - start).toBe(2000)
    expect((yield* workers.send("ada", "two")).delivery).toBe("queued")
    yield* workers.wait(["ada"])
    expect(yield* prompts).toEqual(["one", "two"])
  })

  test("a slow wait doesn't take the gap between two queued turns for the end", function* () {
    yield* agents.on(/one|two/, [work("1 minute")])
    yield* workers.spawn({ name: "ada", prompt: "one" })
    yield* workers.send("ada", "two")
    const reader = yield* FileReader
    const list: typeof reader.list = (path) =>
      Effect.delay(reader.list(path), path.endsWith("/outbox") ? "5 seconds" : 0)
    const lock = (yield* FileLock).acquire(`${yield* folderOf("ada")}/lock`)
    yield* Effect.scoped(Effect.andThen(lock, TestClock.adjust("2 minutes")))
    const waiting = yield* Effect.fork(
      Effect.provideService(elsewhere(workers.wait(["ada"])), FileReader, { ...reader, list }),
    )
    expect(Object.values((yield* Fiber.join(waiting)).replies)).toMatchObject([{ text: "Reply to: two" }])
  })

  test("a resume waits for an agent that was killed to be gone", function* () {
    yield* agents.on("long", [work("1 hour")])
    const { id } = (yield* workers.spawn({ name: "ada", prompt: "long", headless: true })).worker
    const tracker = yield* ProcessTracker
    const dying = yield* tracker.owned({ workerId: id, roots: [] })
    yield* agents.crash("ada")
    const gone = (yield* Clock.currentTimeMillis) + 300
    const identify: typeof tracker.identify = (pid) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        const process = now < gone && dying.find(({ identity }) => identity.pid === pid)
        return process ? Effect.succeed(process.identity) : tracker.identify(pid)
      })
    const resumed = yield* Effect.provideService(elsewhere(workers.resume("ada")), ProcessTracker, {
      ...tracker,
      identify,
    })
    expect(resumed.state).toBe("idle")
  })

  test("a send whose terminal fails reports its message as queued, since it will still go", function* () {
    yield* workers.spawn({ name: "ada" })
    const failing = { ...(yield* TerminalBackend), paste: () => new TerminalError({ message: "No server." }) }
    const sent = yield* Effect.provideService(elsewhere(workers.send("ada", "hello")), TerminalBackend, failing)
    expect([sent.delivery, (yield* workers.awaitReply("ada", sent.messageId)).reply?.text]).toEqual([
      "queued",
      "Reply to: hello",
    ])
  })
})
