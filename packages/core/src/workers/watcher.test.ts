import { describe, expect } from "@effect/vitest"
import { Clock, Effect, TestClock } from "effect"
import { FileLock, readUsageLimits } from "../internal.ts"
import { work } from "../testing/index.ts"
import { fail, shell, usageLimit } from "../testing/script/steps.ts"
import { agents, elsewhere, files, machine, prompts, tagOf, test, workers } from "./fixtures/inMemory.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { continueAfterLimit } from "./messages/queue.ts"

const GO_ON = expect.stringContaining("Go on from where you stopped")
const AUTO = { overrides: { limits: { auto_continue: true } } }
const isWatched = Effect.scoped(
  Effect.flatMap(FileLock, (locks) => Effect.negate(locks.tryAcquire("/home/dev/.muster/watcher.lock"))),
)

/** Ada hits a limit that resets in five minutes, with a message queued behind that turn. */
const limited = Effect.fnUntraced(function* (agent: string, headless = false) {
  const reset = (yield* Clock.currentTimeMillis) + 300_000
  yield* agents.on("big job", [work("10 seconds"), usageLimit(reset)])
  yield* workers.spawn({ name: "ada", agent, headless, prompt: "big job" })
  yield* workers.send("ada", "next")
  yield* TestClock.adjust("4 minutes")
  expect([yield* prompts, yield* workers.get("ada")]).toMatchObject([
    ["big job"],
    { state: "idle", limit: { resetsAt: new Date(reset).toISOString() }, queued: [{ preview: "next" }] },
  ])
})

for (const agent of ["claude", "codex"])
  for (const headless of [false, true])
    test(
      `a limited ${agent}${headless ? ", headless," : ""} goes on once after the reset, and then its queue`,
      function* () {
        yield* limited(agent, headless)
        yield* TestClock.adjust("2 minutes")
        expect(yield* prompts).toEqual(["big job", GO_ON, "next"])
        expect([(yield* workers.get("ada")).limit, yield* isWatched]).toEqual([undefined, false])
      },
      AUTO,
    )

test(
  "a continuation that Claude Code has armed is given time, and isn't doubled",
  function* () {
    yield* limited("claude")
    const armed = { type: "system", content: "Usage limit reached · set to continue automatically at 9:05am" }
    yield* files.writeFileString((yield* workers.get("ada")).transcriptPath!, `${JSON.stringify(armed)}\n`, {
      flag: "a",
    })
    yield* TestClock.adjust("5 minutes")
    expect(yield* prompts).toEqual(["big job"])
    yield* TestClock.adjust("2 minutes")
    expect(yield* prompts).toEqual(["big job", GO_ON, "next"])
  },
  AUTO,
)

describe("without auto_continue", () => {
  test("a worker that has gone on since it was read isn't told to", function* () {
    yield* limited("claude")
    const [record, worker] = [yield* (yield* SessionRegistry).resolve("ada"), yield* workers.get("ada")]
    yield* TestClock.adjust("2 minutes")
    expect([yield* continueAfterLimit(record, worker), yield* prompts]).toEqual([false, ["big job", "next"]])
  })

  test("the queue waits for the reset, and the windows are told", function* () {
    yield* limited("codex")
    expect(yield* readUsageLimits()).toMatchObject({
      limits: [{ agent: "codex", windows: [{ name: "5h", usedPercent: 100 }] }],
    })
    yield* TestClock.adjust("2 minutes")
    expect(yield* prompts).toEqual(["big job", "next"])
  })

  test("retry goes at once and ahead of the queue, once, and leaves other workers alone", function* () {
    yield* limited("claude")
    yield* agents.on("doomed", [fail(500)])
    yield* agents.on("cut", [work("1 hour")])
    for (const name of ["fine", "doomed"]) yield* workers.spawn({ name, prompt: name }, { wait: true })
    yield* workers.spawn({ name: "cut", prompt: "cut" })
    yield* agents.crash("cut")
    yield* Effect.all([workers.retry("ada"), workers.retry("ada")], { concurrency: 2 })
    yield* workers.wait(["ada"])
    expect((yield* prompts).slice(4)).toEqual([GO_ON, "next"])
    const retried = yield* Effect.forEach(["ada", "fine", "doomed", "cut"], (ref) => workers.retry(ref))
    expect(retried.map((worker) => worker?.name)).toEqual([undefined, undefined, "doomed", "cut"])
    expect((yield* workers.wait("all")).workers.map(({ lastError }) => lastError)).toEqual([null, null, null, null])
  })
})

test(
  "each notice is given once with no caller left, and late if the watcher was killed",
  function* () {
    const notices: Array<string> = []
    yield* machine.install("sh", ({ env }) =>
      Effect.sync(() => notices.push(`${env.MUSTER_WORKER_NAME} ${env.MUSTER_EVENT}`) && 0),
    )
    yield* agents.on("ends", [work("10 seconds")])
    yield* agents.on("asks", [work("20 seconds"), shell("touch x", { approval: true })])
    yield* agents.on("fails", [work("30 seconds"), fail(500)])
    for (const name of ["ends", "asks", "fails"]) yield* workers.spawn({ name, prompt: name })
    yield* TestClock.adjust("1 minute")
    expect([notices, yield* isWatched]).toEqual([["ends finished", "asks waiting", "fails failed"], true])
    yield* workers.close("asks", { force: true })
    yield* TestClock.adjust("10 seconds")
    expect(yield* isWatched).toBe(false)

    // This caller's watcher is a fiber, which ends with it.
    yield* elsewhere(workers.send("ends", "ends again"))
    yield* TestClock.adjust("1 minute")
    expect(notices).toHaveLength(3)
    yield* workers.list()
    yield* TestClock.adjust("10 seconds")
    expect([notices.slice(3), yield* isWatched]).toEqual([["ends finished"], false])
  },
  { overrides: { notify: "true" } },
)

test("a message can be left for a worker that waits or is stopped, and withdrawn until it goes", function* () {
  yield* agents.on("asks", [shell("touch x", { approval: true })])
  yield* workers.spawn({ name: "ada", prompt: "asks" }, { wait: true })
  const { messageId } = yield* workers.send("ada", "never mind", { queue: true })
  yield* agents.crash("ada")
  const kept = yield* workers.send("ada", "afterwards", { queue: true })
  expect((yield* workers.withdraw("ada", [messageId])).queued).toMatchObject([{ preview: "afterwards" }])
  expect((yield* Effect.flip(workers.awaitReply("ada", messageId))).message).toContain("withdrawn")
  yield* workers.resume("ada")
  yield* workers.wait(["ada"])
  expect(yield* prompts).toEqual(["asks", "afterwards"])
  expect(yield* tagOf(workers.withdraw("ada", [kept.messageId]))).toBe("WorkerStateError")
})
