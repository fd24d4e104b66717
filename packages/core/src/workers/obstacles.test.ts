import { expect } from "@effect/vitest"
import { EventLogError } from "@muster/contracts"
import { Effect, TestClock } from "effect"
import { SessionRegistry } from "../internal.ts"
import { work } from "../testing/index.ts"
import { agents, elsewhere, events, files, prompts, test, workers } from "./fixtures/inMemory.ts"
import { amend } from "./store/records.ts"

test("a message that no key can submit makes the worker wait, says why, and goes once a key is bound", function* () {
  const path = "/home/dev/.claude/keybindings.json"
  yield* workers.spawn({ name: "ada", agent: "claude" })
  const bindings = { enter: null, "ctrl+x enter": null, "cmd+enter": "chat:submit" }
  yield* files.writeFileString(path, JSON.stringify({ bindings: [{ context: "Chat", bindings }] }))
  expect(yield* workers.get("ada")).toMatchObject({ state: "idle" })

  const { worker, messageId } = yield* workers.send("ada", "hello", { wait: true })
  expect(worker).toMatchObject({ state: "waiting", waitingFor: { summary: expect.stringContaining("No key") } })
  expect(yield* workers.screen("ada")).not.toContain("hello")

  yield* files.remove(path)
  yield* TestClock.adjust("10 seconds")
  expect((yield* workers.awaitReply("ada", messageId)).reply).toMatchObject({ outcome: "completed" })
  expect(yield* prompts).toEqual(["hello"])
})

test("a headless worker's transcript is found in the agent home that its own variables name", function* () {
  const request = {
    name: "ada",
    agent: "claude",
    headless: true,
    prompt: "hello",
    env: { CLAUDE_CONFIG_DIR: "/other" },
  }
  const { worker } = yield* workers.spawn(request, { wait: true })
  expect(worker.transcriptPath).toMatch(/^\/other\//)
})

test("a reader who can't log doesn't take the next headless turn for a crash of the one that it knew", function* () {
  const registry = yield* SessionRegistry
  yield* agents.on("job", [work("1 minute")])
  yield* workers.spawn({ name: "ada", agent: "claude", headless: true, prompt: "first job" })
  const duringFirst = yield* registry.list
  yield* workers.wait(["ada"])
  yield* workers.send("ada", "second job")

  // A reading lists the records twice as it begins.
  let reads = 0
  const list = Effect.suspend(() => (reads++ < 2 ? Effect.succeed(duringFirst) : registry.list))
  const update = () => new EventLogError({ reason: "Io", message: "The lock did not come free." })
  const reading = Effect.provideService(elsewhere(workers.get("ada")), SessionRegistry, { ...registry, list, update })
  expect(yield* reading).toMatchObject({ state: "busy" })
})

test("a headless turn isn't judged by the process of the turn before, logged after that had ended", function* () {
  const { worker } = yield* workers.spawn(
    { name: "ada", agent: "claude", headless: true, prompt: "one" },
    { wait: true },
  )
  yield* amend(worker.id, { process: { pid: 99_999, started: "1", boot: "a" } })
  yield* workers.send("ada", "two", { wait: true })
  const starts = (yield* events).filter(({ type }) => type === "worker_active")
  expect(starts.map(({ data }) => data.process)).toEqual([null, null])
})
