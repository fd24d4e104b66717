import { Effect, Stream, TestClock } from "effect"
import { describe, expect } from "vitest"
import { TerminalBackend } from "../../system/TerminalBackend.ts"
import { work } from "../../testing/index.ts"
import { shell } from "../../testing/script/steps.ts"
import { agents, elsewhere, eventTypes, machine, processes, test, workers } from "../fixtures/inMemory.ts"

const ada = (request, steps = [work("5 hours")]) =>
  Effect.andThen(agents.on("long", steps), workers.spawn({ name: "ada", prompt: "long", ...request }))

/** Looks once a minute, each time as another process. Gives the first minute at which it is stuck. */
const stuckAfter = Effect.fnUntraced(function* (minutes, eachMinute = Effect.void) {
  for (let minute = 1; minute <= minutes; minute++) {
    yield* Effect.andThen(eachMinute, TestClock.adjust("1 minute"))
    if ((yield* elsewhere(workers.get("ada"))).stuck) return minute
  }
  return "never"
})

const agentProcess = Effect.map(processes, (all) => all.find(({ argv }) => /(claude|codex|gemini)$/.test(argv[0])))
const uses = (process, percent) => Effect.sync(() => void (process.cpuMs += percent * 600))

for (const request of [{}, { headless: true }, { headless: true, ask: true }, { agent: "gemini" }])
  describe(JSON.stringify(request), () => {
    test("a command that uses the processor is a sign of life, and the agent's own timers are none", function* () {
      yield* ada(request)
      const parent = yield* agentProcess
      const command = yield* machine.start({ ...parent, argv: ["npm"] }, { parent, body: () => Effect.never })
      expect(yield* stuckAfter(20, uses(command, 2))).toBe("never")
      expect(yield* stuckAfter(20, Effect.andThen(uses(parent, 6), uses(command, 0.02)))).toBe(11)
      yield* uses(command, 100)
      expect(yield* stuckAfter(5)).toBe("never")
      expect((yield* eventTypes).filter((type) => type === "worker_stuck")).toHaveLength(1)
    })

    test(
      "a stall gives one notice with nobody looking, and an interrupt ends it",
      function* () {
        const notices = []
        yield* machine.install("sh", ({ env }) => Effect.sync(() => notices.push(env.MUSTER_EVENT) && 0))
        yield* ada(request)
        yield* TestClock.adjust("5 minutes")
        expect(notices).toEqual(["stuck"])
        expect(yield* workers.interrupt("ada")).toMatchObject({ state: "idle", stuck: false })
      },
      { overrides: { notify: "true", events: { stale_threshold_minutes: 1 } } },
    )
  })

test("an answer that streams onto the screen is a sign of life, and a spinner with its timer is none", function* () {
  yield* ada({})
  const { terminal } = yield* agentProcess
  const [box, spinner] = [
    terminal.screen,
    (at) => `${"✻✶"[at % 2]} Working… (${at}m ${at}s) 9:${10 + at}\nTip: ${at}\n`,
  ]
  let at = 0
  const draws = (text) => Effect.sync(() => void (terminal.screen = text(++at) + box))
  expect(
    yield* stuckAfter(
      20,
      draws((at) => `word${at}\n`),
    ),
  ).toBe("never")
  expect(yield* stuckAfter(20, draws(spinner))).toBeLessThan(14)
})

test(
  "a first look calls a terminal stuck only where no answer can be streaming",
  function* () {
    const isStuck = (name) => Effect.map(workers.get(name), ({ stuck }) => stuck)
    yield* ada({})
    yield* ada({ name: "bo" }, [shell("sleep 9999")])
    yield* ada({ name: "cy" })
    yield* TestClock.adjust("11 minutes")
    expect([yield* isStuck("ada"), yield* isStuck("bo")]).toEqual([false, true])
    yield* TestClock.adjust("1 hour")
    expect(yield* isStuck("cy")).toBe(true)
  },
  { tools: () => Effect.never },
)

for (const ask of [false, true])
  test(`what an agent prints is a sign of life, but for its heartbeat (ask: ${ask})`, function* () {
    yield* ada({ headless: true, ask })
    const { stdout } = yield* agentProcess
    const prints = (type) => stdout(`${JSON.stringify({ type })}\n`)
    expect(yield* stuckAfter(20, prints("stream_event"))).toBe("never")
    expect(yield* stuckAfter(20, prints("tool_progress"))).toBeLessThan(12)
  })

test("a headless Codex, which prints nothing of an answer, has an hour for one while it uses the processor", function* () {
  const minutesAt = Effect.fnUntraced(function* (percent) {
    yield* ada({ agent: "codex", headless: true })
    const minutes = yield* stuckAfter(90, uses(yield* agentProcess, percent))
    return yield* Effect.as(workers.close("ada", { force: true }), Math.floor(minutes / 15))
  })
  expect([yield* minutesAt(0.03), yield* minutesAt(0.5)]).toEqual([0, 4])
})

describe("an interrupt that is ignored still ends the turn", () => {
  const isInterrupted = Effect.fnUntraced(function* ({ worker, messageId }, interrupt = workers.interrupt("ada")) {
    expect(yield* interrupt).toMatchObject({ state: "idle", lastError: null })
    expect((yield* workers.awaitReply("ada", messageId)).reply.outcome).toBe("interrupted")
    expect((yield* workers.get("ada")).sessionId).toBe(worker.sessionId)
  })

  test("in a terminal", function* () {
    const spawned = yield* ada({})
    const deaf = { ...(yield* TerminalBackend), press: () => Effect.void }
    yield* isInterrupted(spawned, Effect.provideService(elsewhere(workers.interrupt("ada")), TerminalBackend, deaf))
    expect((yield* workers.send("ada", "hello", { wait: true })).reply.text).toBe("Reply to: hello")
  })

  test("of an ACP agent", function* () {
    const result = { protocolVersion: 1, agentCapabilities: { loadSession: true }, sessionId: "s" }
    yield* machine.install("gemini", ({ lines, stdout }) =>
      Stream.runForEach(lines, (line) => {
        const { id, method } = JSON.parse(line)
        return /prompt|cancel/.test(method) ? Effect.void : stdout(`${JSON.stringify({ id, result })}\n`)
      }),
    )
    yield* isInterrupted(yield* ada({ agent: "gemini" }))
    expect(yield* processes).toEqual([])
  })
})
