import { Effect, Stream, TestClock } from "effect"
import { expect } from "vitest"
import { agents, machine, test, workers } from "../../fixtures/inMemory.ts"

test("a message that a silent ACP agent may have had when all was killed fails, and isn't sent again", function* () {
  const prompts = []
  yield* machine.install("gemini", (self) =>
    Stream.runForEach(self.lines, (line) => {
      const { id, method, params } = JSON.parse(line)
      if (method === "session/prompt") prompts.push(params.prompt)
      if (method !== "initialize" && method !== "session/new") return Effect.void
      const result = { protocolVersion: 1, agentCapabilities: { loadSession: true }, sessionId: "s" }
      return self.stdout(`${JSON.stringify({ id, result })}\n`)
    }).pipe(Effect.as(0)),
  )
  yield* workers.spawn({ name: "ada", agent: "gemini" })
  const { delivery, messageId } = yield* workers.send("ada", "pay the bill", { timeout: "5 seconds" })
  yield* agents.crash("ada")
  yield* workers.resume("ada")
  yield* TestClock.adjust("1 minute")
  const { message } = yield* Effect.flip(workers.awaitReply("ada", messageId))
  expect([delivery, prompts.length, message]).toEqual(["queued", 1, expect.stringContaining("whether it had")])
})
