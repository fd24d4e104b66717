import { FailureCause } from "@muster/contracts"
import { Effect, Stream, TestClock } from "effect"
import { expect } from "vitest"
import { fail } from "../testing/script/steps.ts"
import { agents, events, machine, test, workers } from "./fixtures/inMemory.ts"

const MODES = [{}, { headless: true }, { headless: true, ask: true }]
const SUBJECTS = [
  { agent: "gemini" },
  ...["claude", "codex"].flatMap((agent) => MODES.map((mode) => ({ agent, ...mode }))),
]
const FAILURES = [
  ...FailureCause.literals.map((cause) => [cause, cause]),
  [529, "passing"],
  [403, "account"],
  [429, "limit"],
]

for (const subject of SUBJECTS)
  test(`a failed turn's cause is in its reply and on its worker, until the next turn: ${JSON.stringify(subject)}`, function* () {
    yield* workers.spawn({ name: "ada", ...subject })
    for (const [how, cause] of [...FAILURES, []]) {
      yield* agents.on("go", how ? [fail(how)] : [])
      const { reply, worker } = yield* workers.send("ada", "go", { wait: true })
      expect([how, reply.cause, worker.cause, "limit" in worker]).toEqual([how, cause, cause, cause === "limit"])
    }
  })

test(
  "the event and the notice name the cause",
  function* () {
    const notices = []
    yield* machine.install("sh", ({ env, stdin }) =>
      Effect.sync(() => notices.push([env.MUSTER_EVENT, env.MUSTER_CAUSE, JSON.parse(stdin).worker.cause]) && 0),
    )
    yield* agents.on("go", [fail(401)])
    yield* workers.spawn({ prompt: "go" }, { wait: true })
    yield* TestClock.adjust("1 minute")
    expect((yield* events).findLast(({ type }) => type === "worker_idle").data.cause).toBe("account")
    expect(notices).toEqual([["failed", "account", "account"]])
  },
  { overrides: { notify: "true" } },
)

test("a spawn that fails for want of a login says so", function* () {
  const answers = [{ result: { protocolVersion: 1 } }, { error: { code: -32000, message: "No" } }]
  yield* machine.install("gemini", ({ lines, stdout }) =>
    Stream.runForEach(lines, (line) => stdout(`${JSON.stringify({ id: JSON.parse(line).id, ...answers.shift() })}\n`)),
  )
  expect(yield* Effect.flip(workers.spawn({ agent: "gemini" }))).toMatchObject({
    _tag: "LaunchError",
    reason: "account",
  })
})
