import { describe, expect } from "@effect/vitest"
import { Clock, Effect, TestClock } from "effect"
import { work } from "../testing/index.ts"
import { shell } from "../testing/script/steps.ts"
import { agents, machine, test, workers } from "./fixtures/inMemory.ts"

const HOUR_MS = 3_600_000
const setBack = Effect.flatMap(Clock.currentTimeMillis, (now) => TestClock.setTime(now - HOUR_MS))

describe("after the clock is set back", () => {
  for (const headless of [false, true]) {
    test(`a message${headless ? " without a terminal" : ""} gets its reply`, function* () {
      yield* agents.on("second", [work("10 seconds")])
      yield* workers.spawn({ name: "ada", prompt: "first", headless }, { wait: true })
      yield* setBack
      const { reply } = yield* workers.send("ada", "second", { wait: true, timeout: "1 minute" })
      expect(reply?.text).toBe("Reply to: second")
    })
  }

  test("a timeout is no longer than it was", function* () {
    yield* agents.on("long", [work("30 minutes")])
    yield* workers.spawn({ name: "ada", prompt: "long" })
    yield* Effect.fork(Effect.delay(setBack, "1 second"))
    yield* Effect.ignore(workers.wait(["ada"], { timeout: "1 minute" }))
    expect((yield* workers.get("ada")).state).toBe("busy")
  })

  test("a request from before can be approved", function* () {
    yield* agents.on("asks", [shell("touch x", { approval: true })])
    yield* workers.spawn({ name: "ada", prompt: "asks" }, { wait: true })
    yield* setBack
    expect((yield* workers.approve("ada")).state).not.toBe("waiting")
  })

  test("a worker that falls silent is still called stuck", function* () {
    yield* agents.on("long", [work("50 minutes")])
    yield* workers.spawn({ name: "ada", prompt: "long" })
    yield* TestClock.adjust("2 minutes")
    yield* workers.get("ada")
    yield* setBack
    yield* TestClock.adjust("30 minutes")
    expect((yield* workers.get("ada")).stuck).toBe(true)
  })

  test(
    "notices are still given",
    function* () {
      let notices = 0
      yield* machine.install("sh", () =>
        Effect.as(
          Effect.sync(() => notices++),
          0,
        ),
      )
      yield* workers.spawn({ name: "ada", prompt: "first" }, { wait: true })
      yield* TestClock.adjust("1 minute")
      yield* setBack
      yield* workers.send("ada", "hello", { wait: true })
      yield* TestClock.adjust("1 minute")
      expect(notices).toBe(2)
    },
    { overrides: { notify: "true" } },
  )
})
