import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect, Fiber, ManagedRuntime, TestClock } from "effect"
import { AgentSessionScanner, EventLog, Workers } from "../internal.ts"
import { agentConformance, crash, layerMusterMemory, MemoryMachine, ScriptedAgents, work } from "./index.ts"

const SUBJECTS = [
  ...Object.entries({ claude: "Bash", codex: "exec_command" }).flatMap(([agent, shellTool]) =>
    (["terminal", "headless", "ask"] as const).map((mode) => ({
      agent,
      mode,
      shellTool,
      questions: true,
      steers: mode === "ask",
    })),
  ),
  ...(["headless", "ask"] as const).map((mode) => ({ agent: "gemini", mode, shellTool: "execute" })),
]

for (const subject of SUBJECTS)
  describe(`the scripted ${subject.agent}, ${subject.mode}`, () => {
    for (const { name, run } of agentConformance({ ...subject, pretends: true }, ScriptedAgents))
      it.effect(name, () => Effect.provide(run, layerMusterMemory()))
  })

const story = Effect.gen(function* () {
  const [workers, agents] = [yield* Workers, yield* ScriptedAgents]
  yield* agents.on("migrate", [work("5 minutes"), crash()])
  const { worker } = yield* workers.spawn({ prompt: "migrate" })
  expect((yield* workers.wait([worker.name])).workers).toMatchObject([{ state: "stopped" }])
  yield* workers.resume(worker.name)
  expect((yield* workers.send(worker.name, "again", { wait: true })).reply?.text).toBe("Reply to: again")
  return (yield* (yield* EventLog).read({})).events
})

it("two runs log the same events, ids and times, with or without a test framework's clock", async () => {
  const run = () => Effect.runPromise(Effect.provide(story, layerMusterMemory()))
  const [first, second] = await Promise.all([run(), run()])
  expect(first.length).toBeGreaterThan(5)
  expect(second).toEqual(first)
})

it.effect("TestClock.adjust lets exactly that much time pass, with all that is due in it", () =>
  Effect.gen(function* () {
    const start = yield* Clock.currentTimeMillis
    const [due, later] = yield* Effect.forEach(["1 hour", "2 hours"] as const, (time) =>
      Effect.fork(Effect.sleep(time)),
    )
    yield* TestClock.adjust("1 hour")
    expect((yield* Clock.currentTimeMillis) - start).toBe(3_600_000)
    expect([(yield* Fiber.poll(due!))._tag, (yield* Fiber.poll(later!))._tag]).toEqual(["Some", "None"])
  }).pipe(Effect.provide(layerMusterMemory())),
)

it("a host without Effect sees no time pass between its calls", async () => {
  const runtime = ManagedRuntime.make(layerMusterMemory())
  const [workers, agents] = await runtime.runPromise(Effect.all([Workers, ScriptedAgents]))
  await runtime.runPromise(agents.on("slow", [work("1 minute")]))
  await runtime.runPromise(workers.spawn({ name: "ada", prompt: "slow" }))
  expect((await runtime.runPromise(workers.get("ada"))).state).toBe("busy")
  expect((await runtime.runPromise(workers.wait(["ada"]))).workers).toMatchObject([{ state: "idle" }])
  await runtime.dispose()
})

it.effect("the real scanner finds the scripted agents' sessions", () =>
  Effect.gen(function* () {
    for (const agent of ["claude", "codex"])
      yield* (yield* Workers).spawn({ agent, prompt: `hello ${agent}`, worktree: false }, { wait: true })
    const { candidates } = yield* (yield* AgentSessionScanner).scan()
    expect(candidates).toMatchObject([{ path: "/home/dev/shop", sources: ["claude", "codex"], threadCount: 2 }])
  }).pipe(Effect.provide(layerMusterMemory())),
)

it.effect("a script that throws fails its turn with the error", () =>
  Effect.gen(function* () {
    yield* (yield* ScriptedAgents).on("oops", () => JSON.parse("{"))
    for (const headless of [false, true]) {
      const { reply } = yield* (yield* Workers).spawn({ prompt: "oops", headless }, { wait: true })
      expect(reply).toMatchObject({ outcome: "failed", text: expect.stringContaining("SyntaxError") })
    }
  }).pipe(Effect.provide(layerMusterMemory())),
)

it.effect("runs a host's agent, whose program the host installs", () =>
  Effect.gen(function* () {
    const reversed = (text: string) => JSON.stringify({ text: [...text].reverse().join("") })
    yield* (yield* MemoryMachine).install("mirror", (self) => Effect.as(self.stdout(`${reversed(self.stdin)}\n`), 0))
    const { reply } = yield* (yield* Workers).spawn({ agent: "mirror", prompt: "stressed" }, { wait: true })
    expect(reply).toMatchObject({ text: "desserts", outcome: "completed" })
  }).pipe(
    Effect.provide(
      layerMusterMemory({
        agents: [
          {
            name: "mirror",
            label: "Mirror",
            home: { fallback: "~/.mirror" },
            headless: {
              launchArguments: () => [],
              output: (known, { text }) => ({
                ...known,
                reply: { text: String(text), outcome: "completed", denials: [] },
              }),
            },
          },
        ],
      }),
    ),
  ),
)
