import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { explain, fullName } from "@muster/contracts"
import { Duration, Effect, Fiber, Logger, Stream, TestClock } from "effect"
import { write } from "../history/fixtures/machine.ts"
import { claude, jsonl } from "../history/fixtures/records.ts"
import * as Core from "../internal.ts"
import { layerMusterMemory, MemoryMachine, MemoryNetwork, work } from "../testing/index.ts"
import { fail, say, shell } from "../testing/script/steps.ts"
import { agents, prompts, workers } from "../workers/fixtures/inMemory.ts"

const network = Effect.serviceFunctions(MemoryNetwork)
const merging = Effect.serviceFunctions(Core.Merging)
const files = Effect.serviceFunctions(FileSystem.FileSystem)
const on = (machine, effect) => Effect.flatMap(MemoryNetwork, (it) => it.on(machine, effect))
const REPO = "/home/dev/shop"

const tools = (call, cwd) =>
  files.writeFileString(`${cwd}/${call.command}`, "new\n").pipe(Effect.orDie, Effect.as("ok"))
const test = (name, body) =>
  it.effect(name, () =>
    Effect.gen(body).pipe(
      Effect.provide(layerMusterMemory({ machines: { big: { tools }, small: {} } })),
      Effect.provide(Logger.remove(Logger.defaultLogger)),
    ),
  )

const spawn = (name, machine, more = {}) => workers.spawn({ name, machine, dir: REPO, ...more })
const states = (list) => list.map((worker) => `${fullName(worker)} ${worker.state}`).sort()
const listed = Effect.map(workers.list(), states)

/** Cuts the link in place of the first text that matches, and gives a way to ask whether it came to that. */
const cutAt = Effect.fnUntraced(function* (direction, pattern, machine = "big") {
  let isCut = false
  yield* network.meddle(machine, (text, way) =>
    !isCut && way === direction && pattern.test(text) ? ((isCut = true), null) : text,
  )
  return () => isCut
})

describe("name@machine", () => {
  test("tells workers of one name apart, by name or by id", function* () {
    yield* spawn("ada")
    const { worker } = yield* spawn("ada", "big")
    expect(worker).toMatchObject({ name: "ada", machine: "big", id: expect.stringMatching(/^\w{8}@big$/) })
    for (const ref of ["ada@big", worker.id, `${worker.id}@big`]) yield* workers.send(ref, `For ${ref}`, { wait: true })
    expect(yield* on("big", prompts)).toHaveLength(3)
    expect(yield* prompts).toEqual([])
    expect(yield* listed).toEqual(["ada idle", "ada@big idle"])
    expect(states(yield* workers.list({ machine: null }))).toEqual(["ada idle"])
    const { transcriptPath: path, machine } = yield* workers.get("ada@big")
    const { messages } = yield* (yield* Core.Conversations).read({ path, machine }, { last: 1 })
    expect(messages.map(({ content }) => content)).toEqual([`Reply to: For ${worker.id}@big`])
    expect(yield* workers.directory("ada@big")).toBe(worker.cwd)
    expect(yield* workers.usage("ada@big")).toEqual(yield* on("big", workers.usage("ada")))
    yield* workers.close("ada@big")
    expect(yield* listed).toEqual(["ada idle"])
  })

  test("leaves a name with an @ to this machine, unless a machine follows", function* () {
    yield* spawn("me@work")
    expect((yield* workers.get("me@work")).machine).toBeNull()
    const refusals = [
      spawn("x@big"),
      spawn("x", "bgi"),
      workers.spawn({ machine: "big" }),
      workers.spawn({ machine: "big", from: "me@work" }),
    ]
    expect(yield* Effect.forEach(refusals, (one) => Effect.map(Effect.flip(one), ({ message }) => message))).toEqual([
      expect.stringContaining("--name x --machine big"),
      expect.stringContaining('Did you mean "big"?'),
      expect.stringContaining("with --dir"),
      expect.stringContaining("--from NAME@big"),
    ])
  })

  test("keeps an error's kind, and its advice names the machine", function* () {
    yield* spawn("ada's cart", "big")
    yield* on("big", agents.crash("ada's cart"))
    expect(yield* Effect.flip(workers.send("ada's cart@big", "Hello"))).toMatchObject({
      _tag: "WorkerStateError",
      worker: { machine: "big", state: "stopped" },
      advice: [{ action: "resume", worker: "ada's cart", machine: "big" }],
    })
    expect(yield* Effect.flip(workers.get("bob@big"))).toMatchObject({ _tag: "WorkerNotFoundError", ref: "bob@big" })
  })

  test("is in the advice about a worker's last error, until its next turn", function* () {
    yield* workers.spawn({ name: "ada", machine: "big", dir: REPO, prompt: "Hi", budget: 0.5 }, { wait: true })
    const { transcriptPath } = yield* workers.get("ada@big")
    const message = { id: "m", model: "claude-sonnet-5", usage: { output_tokens: 100_000 } }
    const spending = jsonl(claude.spends("m", 0, { message }))
    yield* on("big", write(transcriptPath.replace(".jsonl", "/subagents/agent-m.jsonl"), spending))
    const advice = [{ action: "send", worker: "ada", machine: "big", options: { budget: "DOLLARS" } }]
    expect(yield* Effect.flip(workers.send("ada@big", "More"))).toMatchObject({ _tag: "DeliveryError", advice })
    expect(yield* workers.get("ada@big")).toMatchObject({ lastError: expect.not.stringContaining("muster "), advice })
    yield* on("big", agents.on("Fail", [fail(400, "No")]))
    const { worker } = yield* workers.send("ada@big", "Fail", { budget: 5, wait: true })
    expect([worker.lastError, worker.advice]).toEqual([expect.stringContaining("No"), undefined])
  })

  test("merges where the worker is, once, though the link breaks during the check and before the answer", function* () {
    yield* on("big", agents.on("Write", [shell("cart.txt")]))
    let checks = 0
    const slow = () => Effect.as(Effect.sleep("30 seconds"), (checks++, 0))
    yield* on(
      "big",
      Effect.flatMap(MemoryMachine, (it) => it.install("slow", slow)),
    )
    yield* workers.spawn({ name: "ada", machine: "big", dir: REPO, prompt: "Write" }, { wait: true })
    expect((yield* merging.files("ada@big")).map(({ path }) => path)).toEqual(["cart.txt"])
    const cuts = [/"checking"/, /"Right"/]
    yield* network.meddle("big", (text) => (cuts[0]?.test(text) ? (cuts.shift(), null) : text))
    const [result] = yield* merging.merge(["ada@big"], { commit: true, check: "slow" })
    expect([result.worker, result.status, checks, cuts]).toEqual(["ada@big", "merged", 1, []])
    expect(yield* on("big", files.exists(`${REPO}/cart.txt`))).toBe(true)
    expect(yield* files.exists(`${REPO}/cart.txt`)).toBe(false)
  })
})

describe("a link that breaks", () => {
  for (const [direction, pattern] of [
    ["there", /"Request"/],
    ["back", /"Exit"/],
  ]) {
    test(`on the way ${direction} neither loses nor doubles a spawn, a message or an interrupt`, function* () {
      const cuts = [yield* cutAt(direction, pattern)]
      yield* spawn(undefined, "big", { prompt: "First" })
      const [{ id }, ...others] = yield* workers.list()
      cuts.push(yield* cutAt(direction, pattern))
      expect((yield* workers.send(id, "Second", { wait: true })).reply.text).toBe("Reply to: Second")

      yield* on("big", agents.on(/^Long/, [work("1 minute")]))
      yield* workers.send(id, "Long one")
      const { messageId } = yield* workers.send(id, "Long two")
      cuts.push(yield* cutAt(direction, pattern))
      yield* workers.interrupt(id)
      expect((yield* workers.awaitReply(id, messageId)).reply.outcome).toBe("completed")
      expect([others, cuts.map((isCut) => isCut())]).toEqual([[], [true, true, true]])
      expect(yield* on("big", prompts)).toEqual(["First", "Second", "Long one", "Long two"])
    })
  }

  test("for good leaves a key with which the message can be repeated", function* () {
    yield* spawn("ada", "big")
    const down = yield* Effect.map(MemoryNetwork, (it) => it.set("big", "down"))
    yield* network.meddle("big", (text) => (/"Exit"/.test(text) ? (Effect.runSync(down), null) : text))
    const error = yield* Effect.flip(workers.send("ada@big", "Once"))
    const [, key] = /may have arrived.*--key (\w+)/.exec(explain(error))
    expect(error._tag).toBe("MachineError")
    expect((yield* Effect.flip(workers.send("ada@big", "Never"))).message).not.toContain("may have")
    yield* Effect.zip(
      network.meddle("big", (text) => text),
      network.set("big", "up"),
    )
    yield* workers.send("ada@big", "Once", { key, wait: true })
    expect(yield* on("big", prompts)).toEqual(["Once"])
  })

  test("doesn't let a late approval reach a newer request", function* () {
    const asking = [shell("one", { approval: true }), shell("two", { approval: true }), say("Done")]
    yield* on("big", agents.on("Go", asking))
    yield* workers.spawn({ name: "ada", machine: "big", dir: REPO, prompt: "Go" }, { wait: true })
    yield* network.set("big", "silent")
    const late = yield* Effect.fork(workers.approve("ada@big"))
    yield* TestClock.adjust("1 second")
    yield* on("big", workers.approve("ada"))
    yield* on("big", workers.wait(["ada"]))
    yield* network.set("big", "up")
    expect((yield* Effect.flip(Fiber.join(late))).message).toContain("newer than the command")
    expect((yield* workers.approve("ada@big")).machine).toBe("big")
    expect((yield* workers.wait(["ada@big"])).workers[0].state).toBe("idle")
  })

  for (const outage of ["down", "silent"]) {
    test(`and stays ${outage} for minutes costs followers and waiters nothing`, function* () {
      yield* on("big", agents.on("Long", [work("1 minute"), say("Done")]))
      yield* spawn("ada", "big", { prompt: "Hello" })
      yield* workers.wait(["ada@big"])
      const [events, lists, said] = [[], [], []]
      const collect = (stream, into) =>
        Effect.fork(Stream.runForEach(stream, (one) => Effect.sync(() => into.push(one))))
      yield* collect((yield* Core.Workers).followEvents(), events)
      yield* collect(Stream.map((yield* Core.Workers).watch(), states), lists)
      yield* collect(Core.followWorker("ada@big"), said)
      const waiting = yield* Effect.fork(workers.send("ada@big", "Long", { wait: true }))
      yield* TestClock.adjust("10 seconds")
      yield* network.set("big", outage)
      yield* TestClock.adjust("3 minutes")
      expect(lists.at(-1)).toEqual(["ada@big unknown"])
      yield* on("big", workers.send("ada", "Meanwhile", { wait: true }))
      yield* network.set("big", "up")
      expect((yield* Fiber.join(waiting)).reply.text).toBe("Done")
      yield* TestClock.adjust("10 seconds")
      const logged = (yield* on("big", workers.events({}))).events.filter(({ machine }) => !machine)
      expect(events.map(({ machine, seq }) => [machine, seq])).toEqual(logged.map(({ seq }) => ["big", seq]))
      expect(lists.at(-1)).toEqual(["ada@big idle"])
      expect(
        said.flatMap(({ messages }) => messages.filter(({ role }) => role === "user").map(({ content }) => content)),
      ).toEqual(["Hello", "Long", "Meanwhile"])
    })
  }
})

describe("all machines", () => {
  test("are listed within 2 s, and the workers of a silent one as last seen", function* () {
    yield* Effect.all([spawn("ada"), spawn("bob", "big"), spawn("cy", "small"), spawn("gone", "small")])
    yield* on("small", Effect.zip(agents.crash("cy"), workers.close("gone")))
    expect(yield* listed).toEqual(["ada idle", "bob@big idle", "cy@small stopped"])
    yield* Effect.all([network.set("big", "silent"), network.set("small", "silent")])
    const [took, all] = yield* Effect.timed(listed)
    expect(all).toEqual(["ada idle", "bob@big unknown", "cy@small unknown"])
    expect(Duration.toMillis(took)).toBeLessThan(2000)
    yield* network.set("small", "down")
    expect((yield* workers.get("cy@small")).evidence.detail).toMatch(/no route.*It was stopped when last seen/)
    expect((yield* (yield* Core.Machines).list)[1]).toMatchObject({ name: "small", reachable: false, version: null })
  })

  test("are waited for by the rules of one", function* () {
    const script = (machine, steps) => (machine ? on(machine, agents.on("Go", steps)) : agents.on("Go", steps))
    yield* script(undefined, [work("3 minutes"), say("Here")])
    yield* script("big", [work("1 minute"), say("Big")])
    yield* script("small", [work("2 minutes"), shell("rm x", { approval: true })])
    yield* Effect.forEach([undefined, "big", "small"], (machine) => spawn("w", machine, { prompt: "Go" }))
    const early = yield* workers.wait("all", { timeout: "5 seconds" })
    expect([early.timedOut, states(early.workers)]).toEqual([true, ["w busy", "w@big busy", "w@small busy"]])
    const first = yield* workers.wait("all", { any: true })
    expect([first.timedOut, states(first.workers), first.replies[first.workers[0].id].text]).toEqual([
      false,
      ["w@big idle"],
      "Big",
    ])
    const asked = yield* workers.wait(["w@small", "w", "w@big"])
    expect([asked.timedOut, asked.workers.map(({ state }) => state)]).toEqual([false, ["waiting", "busy", "idle"]])
    yield* network.set("big", "down")
    const away = yield* workers.wait(["w", "w@big"], { timeout: "5 minutes" })
    expect([away.timedOut, states(away.workers)]).toEqual([true, ["w idle", "w@big unknown"]])
  })

  test("have a cursor each, which stays while its machine is away", function* () {
    yield* Effect.all([spawn("ada"), spawn("bob", "big")])
    const started = ({ events }) =>
      events.filter(({ type }) => type === "worker_started").map(({ data, machine }) => fullName({ ...data, machine }))
    const after = ({ cursor, cursors }) => workers.events({ after: cursor, cursors })
    const first = yield* workers.events({})
    yield* Effect.all([spawn("cy", "big"), spawn("di", "small"), network.set("big", "down")])
    const second = yield* after(first)
    yield* network.set("big", "up")
    expect([first, second, yield* after(second)].map(started)).toEqual([["ada", "bob@big"], ["di@small"], ["cy@big"]])
    expect(started(yield* workers.events({ after: first.cursor }))).toEqual([])
  })

  test("are handed over part by part in order of time, each once, though a link breaks on the way", function* () {
    const note = (n) =>
      Effect.flatMap(Core.EventLog, (log) => log.append([{ type: "note", worker_id: null, data: { n } }]))
    const numbers = Array.from({ length: 700 }, (_, n) => n)
    for (const n of numbers)
      yield* Effect.zipRight(n % 3 === 0 ? note(n) : on(n < 50 ? "small" : "big", note(n)), TestClock.adjust(1))
    const [wasCut, batches] = [yield* cutAt("back", /"n":400\b/), []]
    const page = yield* workers.events({ onBatch: (batch) => Effect.sync(() => void batches.push(batch)) })
    expect([...batches.flat(), ...page.events].map(({ data }) => data.n)).toEqual(numbers)
    expect(Math.max(...[...batches, page.events].map(({ length }) => length))).toBeLessThan(250)
    expect([wasCut(), page.cursor, page.cursors]).toEqual([true, 234, { big: 433, small: 33 }])
  })
})

describe("what a machine sends", () => {
  test("may follow a greeting, and have noise between its frames", function* () {
    let rest = "Welcome to big!\n{ not a frame }\nno line feed"
    yield* network.meddle("big", (text, way) => {
      if (way === "there") return text
      const all = rest + text
      rest = "\x1b[0m"
      return all
    })
    expect((yield* spawn("ada", "big")).worker.state).toBe("idle")
  })

  test("can't pass for another machine's, nor hold control characters in a name", function* () {
    yield* spawn("ada", "big")
    yield* network.meddle("big", (text) =>
      text.replace('"name":"ada","machine":null', '"name":"a\\u001b[2Jda","machine":"small"'),
    )
    expect(yield* listed).toEqual(["a [2Jda@big idle"])
  })

  for (const [fault, change] of [
    ["a wrong value", (text) => text.replace('"state":"idle"', '"state":"fine"')],
    ["broken JSON", (text) => text.replace('"state":"idle"', '"state":')],
    [
      "endless nesting",
      (text) => text.replace('"waitingFor":null', `"waitingFor":null,"x":${"[".repeat(1e5)}${"]".repeat(1e5)}`),
    ],
  ]) {
    test(`is not used if it has ${fault}`, function* () {
      yield* Effect.all([spawn("ada", "big"), spawn("bob", "small")])
      yield* network.meddle("big", change)
      expect(yield* listed).toEqual(["ada@big unknown", "bob@small idle"])
    })
  }

  test("says so if its muster lacks an option, and does nothing", function* () {
    yield* network.meddle("big", (text) => text.replace('"payload":[{', '"payload":[{"newer":true,'))
    expect((yield* Effect.flip(spawn("ada", "big"))).message).toMatch(/^On big: muster is too old/)
    expect(yield* listed).toEqual([])
  })

  test("says so if its muster lacks a call, and goes on with the others", function* () {
    yield* on("big", agents.on("Long", [work("1 minute"), say("Done")]))
    yield* spawn("ada", "big", { prompt: "Long" })
    const waiting = yield* Effect.fork(workers.wait(["ada@big"]))
    yield* TestClock.adjust("1 second")
    yield* network.meddle("big", (text) => text.replace("Workers.note", "Workers.newer"))
    expect(yield* Effect.flip(workers.note("ada@big", "x"))).toMatchObject({ _tag: "MachineError", reason: "TooOld" })
    expect((yield* Fiber.join(waiting)).workers[0].state).toBe("idle")
  })

  for (const [wire, where] of [
    ["", "there"],
    ['"wire":3,', "here"],
  ])
    test(`names the muster to upgrade if the wires differ: ${where}`, function* () {
      yield* network.meddle("big", (text) => text.replace('"wire":2,', wire))
      const message = expect.stringMatching(new RegExp(`too old.*Upgrade muster ${where}`))
      expect(yield* Effect.flip(spawn("ada", "big"))).toMatchObject({ reason: "TooOld", message })
      expect(yield* on("big", workers.list())).toEqual([])
    })
})

describe("a far call", () => {
  const slowCheck = Effect.gen(function* () {
    const seen = []
    const slow = () =>
      Effect.onExit(Effect.as(Effect.sleep("30 seconds"), 0), ({ _tag }) => Effect.sync(() => seen.push(_tag)))
    yield* on(
      "big",
      Effect.flatMap(MemoryMachine, (it) => it.install("slow", slow)),
    )
    yield* on("big", agents.on("Write", [shell("cart.txt")]))
    yield* workers.spawn({ name: "ada", machine: "big", dir: REPO, prompt: "Write" }, { wait: true })
    const merge = yield* Effect.fork(merging.merge(["ada@big"], { commit: true, check: "slow" }))
    return yield* Effect.as(TestClock.adjust("5 seconds"), { merge, seen })
  })
  const isMerged = on("big", files.exists(`${REPO}/cart.txt`))

  test("is refused, with nothing done, if it has an option that can't cross", function* () {
    yield* spawn("ada", "big")
    const calls = [
      merging.merge(["ada@big"], { guard: () => Effect.void }),
      workers.send("ada@big", "Hello", { newer: 1 }),
      spawn("bob", "big", { newer: 1 }),
      workers.drain("ada@big"),
    ]
    expect(yield* Effect.forEach(calls, Effect.flip)).toMatchObject(
      ["guard", "newer", "newer", "drain"].map((name) => ({
        _tag: "InvalidInputError",
        message: expect.stringContaining(name),
      })),
    )
    expect([yield* on("big", prompts), yield* listed]).toEqual([[], ["ada@big idle"]])
  })

  test("that writes is stopped there when its caller is", function* () {
    const { merge, seen } = yield* slowCheck
    yield* Fiber.interrupt(merge)
    yield* network.set("big", "down")
    yield* TestClock.adjust("1 minute")
    expect([seen, yield* isMerged]).toEqual([["Failure"], false])
  })

  test("that writes is finished there when the link is gone for good", function* () {
    const { merge, seen } = yield* slowCheck
    yield* network.set("big", "down")
    expect((yield* Effect.flip(Fiber.join(merge))).message).toContain("may have arrived")
    expect([seen, yield* isMerged]).toEqual([["Success"], true])
  })

  test("that streams sends no more than its reader takes, and holds up no other call", function* () {
    const notes = Array.from({ length: 2000 }, (_, n) => ({ type: "note", worker_id: null, data: { n } }))
    yield* on(
      "big",
      Effect.flatMap(Core.EventLog, (log) => log.append(notes)),
    )
    let sent = 0
    yield* network.meddle("big", (text) => {
      sent += text.split('"note"').length - 1
      return text
    })
    const [isReading, taken] = [yield* Effect.makeLatch(), []]
    const events = Stream.take((yield* Core.Workers).followEvents(), notes.length)
    const reader = yield* Effect.fork(
      Stream.runForEach(events, ({ data }) => Effect.map(isReading.await, () => taken.push(data.n))),
    )
    yield* TestClock.adjust("1 minute")
    expect((yield* Effect.flip(workers.get("nobody@big")))._tag).toBe("WorkerNotFoundError")
    expect([sent > 0, sent < 500]).toEqual([true, true])
    yield* Effect.zipRight(isReading.open, Fiber.join(reader))
    expect(taken).toEqual(notes.map(({ data }) => data.n))
  })
})
