import { expect } from "@effect/vitest"
import { fail } from "../../testing/script/steps.ts"
import { agents, test, workers } from "../../workers/fixtures/inMemory.ts"
import { retryWorker } from "./control.ts"

test("retry_worker says whether the worker had a turn to go on from", function* () {
  yield* agents.on("Fail", [fail(400, "No")])
  yield* workers.spawn({ name: "ada", prompt: "Hello" }, { wait: true })
  expect(yield* retryWorker.handle({ session_id: "ada" })).toEqual({ retried: false })
  yield* workers.send("ada", "Fail", { wait: true })
  expect(yield* retryWorker.handle({ session_id: "ada" })).toMatchObject({ retried: true, session: { name: "ada" } })
})
