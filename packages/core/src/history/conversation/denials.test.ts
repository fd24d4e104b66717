import { expect } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { isoTime } from "../../time.ts"
import { Conversations } from "../Conversations.ts"
import { gist, layerMachine, testOn, write } from "../fixtures/machine.ts"
import { codex, jsonl, uuid } from "../fixtures/records.ts"
import { noteDenial } from "./denials.ts"

const test = testOn(layerMachine)
const PATH = codex.path(uuid("d1"))

/** A turn whose one call is open for ten seconds. */
const turn = (start: number, output: string): string =>
  jsonl(
    codex.user("go"),
    { ...codex.calls("call_0"), timestamp: isoTime(start * 1000) },
    { ...codex.result("call_0", output), timestamp: isoTime((start + 10) * 1000) },
  )

const denyAt = Effect.fnUntraced(function* (seconds: number, agent: string, call: string) {
  yield* write(`${(yield* Settings).home}/denials.jsonl`, "", "a")
  yield* TestClock.setTime(seconds * 1000)
  yield* noteDenial(agent, call)
})

const replies = Effect.map(
  Effect.flatMap(Conversations, ({ read }) => read({ path: PATH })),
  ({ messages }) => messages.filter(({ role }) => role === "assistant").map(gist),
)

test("of the calls that share an id, only the one that was open at the denial is denied", function* () {
  yield* write(PATH, jsonl(codex.meta(uuid("d1"))) + [100, 200, 300].map((at) => turn(at, "aborted")).join(""))
  yield* denyAt(205, "codex", "call_0")
  yield* denyAt(305, "codex", "call_1")
  yield* denyAt(306, "opencode", "call_0")
  expect(yield* replies).toEqual(["✗", "⊘", "✗"].map((sign) => `assistant: [shell ${sign} aborted]`))
})

test("a call that ran all the same is not denied", function* () {
  yield* write(PATH, jsonl(codex.meta(uuid("d1"))) + turn(100, "ok"))
  yield* denyAt(105, "codex", "call_0")
  expect(yield* replies).toEqual(["assistant: [shell → ok]"])
})
