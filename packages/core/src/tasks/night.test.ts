import { describe, expect } from "@effect/vitest"
import { Clock, Effect, Fiber } from "effect"
import * as Testing from "../testing/index.ts"
import { isReview, taskOf } from "../testing/script/request.ts"
import { fail, remark, shell, usageLimit } from "../testing/script/steps.ts"
import { agents, filesOn, reviews, run, seen, task, tasks, test, until, workers } from "./fixtures/backlog.ts"

const { work } = Testing
const names = (count: number) => Array.from({ length: count }, (_, at) => `t${at}`)
const writes = (request) => [shell(`${taskOf(request).slice("Write ".length)}=done`)]
/** Claude Code's turns fail while `isDown` holds, and then write their task's file. */
const troubled = (step: object, isDown: (request) => boolean) =>
  agents.on(
    (request) => request.agent === "claude" && taskOf(request) !== undefined,
    (request) => (isDown(request) ? [step] : writes(request)),
  )
const withFallback = () => ({ overrides: { tasks: { fallback: ["codex"] } } })

describe("a passing error", () => {
  test("is tried again with growing pauses, in one attempt and holding no job", function* () {
    let left = 4
    yield* troubled(fail(529, "Overloaded"), (request) => taskOf(request) === "Write a" && left-- > 0)
    yield* tasks.add([task("a"), task("b")])
    const began = yield* Clock.currentTimeMillis
    const [a, b] = (yield* tasks.run({ jobs: 1 })).tasks
    expect([a.state, a.attempts, b.state, b.stateSince < a.stateSince]).toEqual(["merged", 1, "merged", true])
    expect((yield* Clock.currentTimeMillis) - began).toSatisfy((ms) => ms > 75_000 && ms < 100_000)
  })

  test("that lasts an hour ends the run with its cause, starts few tasks, and fails none", function* () {
    let isDown = true
    yield* troubled(fail(503, "Unavailable"), () => isDown)
    yield* tasks.add(names(5).map((name) => task(name)))
    const { tasks: left, reason } = yield* tasks.run({ jobs: 1 })
    expect([left.map(({ state }) => state), reason]).toEqual([
      ["waiting", "waiting", "waiting", "queued", "queued"],
      expect.stringMatching(/claude fails again.*Unavailable/),
    ])
    isDown = false
    expect(new Set(Object.values(yield* run()))).toEqual(new Set(["merged"]))
  })

  test("of the reviewer is waited out too", function* () {
    let left = 2
    yield* agents.on((request) => isReview(request) && left-- > 0, [fail(529)])
    yield* tasks.add([task("a")])
    expect([yield* run(), yield* workers.list()]).toEqual([{ a: "merged" }, []])
  })
})

describe("an agent that is out", () => {
  for (const [why, step, waiting] of [
    [/account is refused/, fail(401, "Token expired"), 1],
    [/3 tasks in a row.*No such model/, fail(400, "No such model"), 3],
  ] as const)
    test(`is given nothing more, which is said once: ${why.source}`, function* () {
      let isDown = true
      yield* troubled(step, () => isDown)
      yield* tasks.add([...names(5).map((name) => task(name)), task("other", { agent: "codex" })])
      const report = yield* tasks.run({ jobs: 1 })
      expect(report.tasks.map(({ state }) => state)).toEqual([
        ...names(5).map((_, at) => (at < waiting ? "waiting" : "queued")),
        "merged",
      ])
      expect([report.reason, ...seen.warnings, (yield* tasks.backlog()).lastRun.reason]).toEqual(
        Array(3).fill(expect.stringMatching(why)),
      )
      isDown = false
      yield* Effect.sleep("1 minute")
      expect((yield* tasks.run()).tasks.map(({ state, attempts }) => [state, attempts])).toEqual(
        Array(6).fill(["merged", 1]),
      )
    })

  test("isn't one whose tasks fail now and then", function* () {
    yield* troubled(fail(400, "Bad image"), (request) => /[024]$/.test(taskOf(request)))
    yield* tasks.add(names(6).map((name) => task(name)))
    expect(Object.values(yield* run({ jobs: 1 }))).toEqual(["failed", "merged", "failed", "merged", "failed", "merged"])
  })

  test("is tried again once the task that showed it has lost its worker", function* () {
    let isDown = true
    yield* troubled(fail(401), () => isDown)
    yield* tasks.add([task("a"), task("b")])
    yield* run({ jobs: 1 })
    yield* workers.close("a")
    isDown = false
    expect(yield* run()).toEqual({ a: "failed", b: "merged" })
  })

  for (const step of [usageLimit(), fail(401)])
    test(
      `hands its worktree to the fallback, with a note and without its options (${step.status})`,
      function* () {
        yield* agents.on((request) => request.agent === "claude", [remark("Half is done."), shell("half=1"), step])
        yield* tasks.add([task("a", { model: "opus", args: ["--effort", "high"] }), task("b")])
        const [a, b] = (yield* tasks.run({ jobs: 1 })).tasks
        expect([a, b]).toMatchObject(Array(2).fill({ state: "merged", agent: "codex", attempts: 1 }))
        expect(a.timeline).toContainEqual(
          expect.objectContaining({ what: "moved on", detail: expect.stringMatching(/^From claude to codex/) }),
        )
        const [heir] = yield* agents.turns("begun in another session")
        expect([heir.prompt, heir.model]).toEqual([
          expect.stringMatching(/^Write a.*changed half.*Half is done/s),
          expect.not.stringContaining("opus"),
        ])
        expect([yield* filesOn(), yield* workers.list()]).toEqual([["README.md", "a", "b", "half"], []])
        expect([(yield* agents.turns(({ agent }) => agent === "claude")).length, (yield* reviews).length]).toEqual([
          1, 2,
        ])
      },
      withFallback,
    )
})

test("a full context goes on in a fresh session, in the same worktree", function* () {
  yield* agents.on(
    ({ prompt }) => prompt.startsWith("Write a") && !prompt.includes("another session"),
    [shell("half=1"), fail(400, "prompt is too long")],
  )
  yield* tasks.add([task("a")])
  expect([yield* run(), yield* filesOn()]).toEqual([{ a: "merged" }, ["README.md", "a", "half"]])
  expect(new Set((yield* agents.turns(/^Write a/)).map(({ sessionId }) => sessionId)).size).toBe(2)
})

test(
  "a silent agent is interrupted and told why, and the second time gives up its job",
  function* () {
    yield* agents.on((request) => taskOf(request) === "Write a", [work("10 hours")])
    yield* tasks.add([task("a", { headless: true }), task("b")])
    expect(yield* run({ jobs: 1 })).toEqual({ a: "waiting", b: "merged" })
    expect([(yield* agents.turns("gave no output")).length, (yield* workers.get("a")).state]).toEqual([1, "idle"])
  },
  () => ({ overrides: { events: { stale_threshold_minutes: 2 } } }),
)

test(
  "a turn that goes on and on is interrupted, and its work is kept",
  function* () {
    yield* agents.on(/^Write a/, Array.from({ length: 100 }, (_, at) => [work("20 seconds"), shell(`a=${at}`)]).flat())
    yield* tasks.add([task("a")])
    const running = yield* Effect.fork(run())
    yield* until("a", ({ state }) => state === "waiting")
    expect([yield* Fiber.join(running), (yield* tasks.get("a")).detail]).toEqual([
      { a: "waiting" },
      expect.stringMatching(/after 3 min/),
    ])
    expect(yield* workers.diff("a")).toMatch(/\+[78]/)
  },
  () => ({ overrides: { tasks: { turn_minutes: 3 } } }),
)

test(
  "the end of a run is one notice, with its counts",
  function* () {
    const notices = []
    yield* (yield* Testing.MemoryMachine).install("sh", ({ env }) => Effect.sync(() => (notices.push(env), 0)))
    yield* tasks.add([task("a"), task("b", { autoMerge: false })])
    yield* Effect.all([run(), Effect.delay(run(), "1 second")], { concurrency: 2 })
    expect(notices.filter(({ MUSTER_EVENT }) => MUSTER_EVENT === "run-ended")).toMatchObject([
      { MUSTER_DETAIL: "1 merged, 1 review." },
    ])
  },
  () => ({ overrides: { notify: "tell" } }),
)
