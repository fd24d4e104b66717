import { expect } from "@effect/vitest"
import { Effect, Fiber, Layer, Stream, TestClock } from "effect"
import { layerTerminalStreamMemory } from "../testing/index.ts"
import { shell } from "../testing/script/steps.ts"
import { agents, elsewhere, prompts, stateOf, tagOf, test, workers } from "../workers/fixtures/inMemory.ts"
import { layerLiveTerminals, LiveTerminals } from "./LiveTerminals.ts"

const terminals = Effect.serviceFunctions(LiveTerminals)
const live = Effect.provide(Layer.provide(layerLiveTerminals, layerTerminalStreamMemory))
const watch = Effect.gen(function* () {
  const frames = yield* terminals.watch("ada")
  const { viewer } = yield* Effect.flatten(Stream.runHead(frames))
  return { frames, viewer }
})

test("a viewer types only with the keyboard, which one has at a time, and meanwhile muster types nothing", function* () {
  yield* workers.spawn({ name: "ada" })
  yield* agents.on("ask", [shell("rm x", { approval: true })])
  yield* Effect.gen(function* () {
    const [{ viewer }, other] = [yield* watch, yield* watch]
    expect(yield* tagOf(terminals.type(viewer, [{ text: "early" }]))).toBe("InvalidInputError")
    yield* terminals.take(viewer)
    expect(yield* tagOf(terminals.take(other.viewer))).toBe("WorkerStateError")
    const { delivery, messageId } = yield* workers.send("ada", "from muster")
    yield* TestClock.adjust("20 seconds")
    yield* terminals.type(viewer, [{ text: "by hand" }, { key: "Enter" }])
    yield* TestClock.adjust("20 seconds")
    expect([delivery, yield* prompts]).toEqual(["queued", ["by hand"]])
    yield* terminals.release(viewer)
    expect((yield* workers.awaitReply("ada", messageId)).reply?.text).toBe("Reply to: from muster")

    yield* workers.send("ada", "ask", { wait: true })
    yield* terminals.take(other.viewer)
    for (const act of [workers.approve("ada"), workers.interrupt("ada")])
      expect((yield* Effect.flip(elsewhere(act))).message).toContain("A person has the keyboard")
    expect(yield* stateOf("ada")).toBe("waiting")
  }).pipe(Effect.scoped, live)
  expect((yield* workers.approve("ada")).state).not.toBe("waiting")
})

test("the keyboard goes back when no key comes, and the frames end with the pane", function* () {
  yield* workers.spawn({ name: "ada" })
  yield* Effect.gen(function* () {
    const { frames, viewer } = yield* watch
    yield* terminals.take(viewer)
    expect((yield* workers.send("ada", "later", { wait: true })).reply?.text).toBe("Reply to: later")
    expect(yield* tagOf(terminals.type(viewer, [{ key: "Enter" }]))).toBe("InvalidInputError")
    const reading = yield* Effect.fork(Stream.runDrain(frames))
    yield* workers.close("ada")
    yield* Fiber.join(reading)
    expect(yield* tagOf(terminals.watch("ada"))).toBe("WorkerStateError")
  }).pipe(Effect.scoped, live)
})
