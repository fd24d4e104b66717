import { describe, expect } from "@effect/vitest"
import { Array, Effect, Random, TestClock } from "effect"
import { work } from "../../testing/index.ts"
import { shell } from "../../testing/script/steps.ts"
import { agents, elsewhere, processes, prompts, stateOf, tagOf, test, workers } from "../fixtures/inMemory.ts"
import { atEachPoint, killedAfter } from "../fixtures/kills.ts"

const threeAtOnce = <A, E, R>(call: Effect.Effect<A, E, R>) =>
  Effect.all(Array.replicate(elsewhere(call), 3), { concurrency: 3 })

for (const headless of [false, true])
  describe(`a key, ${headless ? "headless" : "in a terminal"}`, () => {
    const spawn = workers.spawn({ headless, prompt: "begin" }, { key: "task 1", wait: true })

    test("makes one worker of spawns at once, and gives it again once it is closed", function* () {
      const results = yield* threeAtOnce(spawn)
      const { worker, messageId } = results[0]!
      yield* workers.close(worker.id)
      for (const result of [...results, yield* spawn])
        expect(result).toMatchObject({ worker: { id: worker.id }, messageId, reply: { text: "Reply to: begin" } })
      expect([(yield* workers.list({ all: true })).length, yield* prompts]).toEqual([1, ["begin"]])
    })

    test("makes one message of sends at once, and gives its reply after later turns and a crash", function* () {
      const { id } = (yield* spawn).worker
      const send = workers.send(id, "next", { key: "m", wait: true })
      const results = yield* threeAtOnce(send)
      yield* workers.send(id, "other", { key: "n", wait: true })
      yield* agents.crash(id)
      for (const result of [...results, yield* send])
        expect(result).toMatchObject({ messageId: results[0]!.messageId, reply: { text: "Reply to: next" } })
      expect(yield* prompts).toEqual(["begin", "next", "other"])
    })

    atEachPoint(
      "makes a spawn that was killed safe to repeat",
      Effect.fnUntraced(function* (changes) {
        const wasKilled = yield* killedAfter(changes, spawn)
        expect((yield* spawn).reply?.text).toBe("Reply to: begin")
        expect([(yield* workers.list()).length, yield* prompts]).toEqual([1, ["begin"]])
        expect(yield* processes).toHaveLength(headless ? 0 : 1)
        return wasKilled
      }),
    )
  })

test("a key that is empty or too long is refused", function* () {
  for (const key of ["", "k".repeat(256)]) expect(yield* tagOf(workers.spawn({}, { key }))).toBe("InvalidInputError")
})

const MESSAGES = 8

for (const seed of Array.range(1, 24))
  test(`under crashes, dialogs and interrupts, each message arrives once and in order (seed ${seed})`, function* () {
    const dice = Random.make(seed)
    const roll = (sides: number) => dice.nextIntBetween(0, sides)
    yield* agents.on("slow", [work("20 seconds")])
    yield* agents.on("asks", [shell("touch x", { approval: true })])
    yield* workers.spawn({ name: "ada", agent: ["claude", "codex"][seed % 2], headless: seed % 3 === 0 })
    const unblock = Effect.gen(function* () {
      const state = yield* stateOf("ada")
      if (state === "stopped") yield* workers.resume("ada")
      if (state === "waiting") yield* (yield* roll(2)) ? workers.approve("ada") : workers.deny("ada")
    })
    const mishaps = [
      agents.crash("ada"),
      Effect.ignore(workers.interrupt("ada")),
      Effect.flatMap(roll(30_000), TestClock.adjust),
      Effect.flatMap(roll(300), TestClock.adjust),
      unblock,
    ]
    const outcomeOf = (text: string) =>
      Effect.match(elsewhere(workers.send("ada", text, { key: text })), {
        onSuccess: ({ delivery }) => delivery,
        onFailure: ({ _tag, message }) => `${_tag}: ${message}`,
      })
    const sent: Array<string> = []
    while (sent.length < MESSAGES) {
      const text = `${["plain", "slow", "asks"][yield* roll(3)]} ${sent.length}`
      const send = Effect.either(workers.send("ada", text, { key: text }))
      sent.push(text)
      // The sender may be killed at any point, and repeats its call until it has an answer.
      yield* killedAfter(yield* roll(8), send)
      for (let left = yield* roll(3); left > 0; left--) yield* mishaps[yield* roll(mishaps.length)]!
      while (/^Worker/.test(yield* outcomeOf(text))) yield* unblock
    }
    while ((yield* workers.wait(["ada"])).workers[0]!.state !== "idle") yield* unblock
    const outcomes = yield* Effect.forEach(sent, outcomeOf)
    expect(yield* prompts).toEqual(sent.filter((_, at) => outcomes[at] === "recorded"))
    // An interrupt can overtake a headless agent's start. Its sender is then told, and the text is kept.
    for (const outcome of outcomes) expect(outcome).toMatch(/^recorded$|interrupted before.*\nThe message is kept/)
  })
