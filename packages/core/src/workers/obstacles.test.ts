import { expect } from "@effect/vitest"
import { TestClock } from "effect"
import { files, prompts, test, workers } from "./fixtures/inMemory.ts"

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
