import { describe, expect, it } from "@effect/vitest"
import type { AnswerAs } from "@muster/contracts"
import { Clock, Effect, Either, TestClock } from "effect"
import { ask, say, shell } from "../../testing/script/steps.ts"
import { agents, elsewhere, events, tagOf, test, workers } from "../fixtures/inMemory.ts"
import { choiceOf, choiceWithWords } from "./choices.ts"

describe("an answer", () => {
  it.each<[string, string, AnswerAs | undefined, Array<number> | "words" | RegExp]>([
    ["Red|Blue", " blue ", undefined, [1]],
    ["Red|Blue", "2", undefined, [1]],
    ["Red|Blue", "3", undefined, "words"],
    ["Red|Blue", "Red, Blue", undefined, "words"],
    ["Red|Blue", "Blue", "words", "words"],
    ["Red|Blue", "Green", "label", /1\. Red; 2\. Blue/],
    ["Red|Blue", "0", "number", /Answer with an option/],
    ["2|4|8", "3", undefined, /option 3\. 8, or the number itself.*--number, --label or --words/],
    ["2|4|8", "2", undefined, /option 1\. 2, or option 2\. 4/],
    ["2|4|8", "8", undefined, [2]],
    ["2|4|8", "16", undefined, "words"],
    ["2|4|8", "2", "label", [0]],
    ["2|4|8", "2", "number", [1]],
    ["1|2|3", "2", undefined, [1]],
    ["3 days|5 days", "2", undefined, /the number itself/],
    ["Same|Same", "Same", undefined, /could mean/],
    ["go|Go", "Go", undefined, [1]],
    ["*Lint|Tests|Types", "types, 1", undefined, [0, 2]],
    ["*A, B|C", "A, B", undefined, [0]],
    ["*A|B|A,B", "A,B", undefined, /could mean/],
    ["*2|4|8", "2,8", undefined, /could mean/],
  ])("to %s of %j, as %s, is %s", (offer, text, as, expected) => {
    const options = offer.replace("*", "").split("|")
    const choice = Either.merge(choiceOf(text, { options, multiple: offer.startsWith("*"), takesWords: true }, as))
    if (expected instanceof RegExp) expect(choice).toMatchObject({ message: expect.stringMatching(expected) })
    else expect(choice).toEqual(expected === "words" ? { words: text } : { indexes: expected })
  })

  it("has words beside its options only where the question takes several, and the options must exist", () => {
    const both = (text: string, multiple = true) =>
      Either.merge(choiceWithWords(text, "audit", { options: ["Lint", "Tests"], multiple, takesWords: true }))
    expect(both("tests, 1")).toEqual({ indexes: [0, 1], words: "audit" })
    expect(both("Docs")).toMatchObject({ message: expect.stringContaining("Answer with options") })
    expect(both("Lint", false)).toMatchObject({ message: expect.stringContaining("both options and words") })
  })
})

for (const agent of ["claude", "codex"] as const) {
  describe(`a request of ${agent}`, () => {
    const asking = Effect.fnUntraced(function* (...commands: Array<string>) {
      yield* agents.on(
        "go",
        commands.map((command) => shell(command, { approval: true })),
      )
      return (yield* workers.spawn({ name: "ada", agent, prompt: "go" }, { wait: true })).worker.waitingFor
    })
    const nextSummary = Effect.map(workers.wait(["ada"]), (result) => result.workers[0]?.waitingFor?.summary)

    test("is the only one that several approvals at once can reach", function* () {
      yield* asking("rm a", "rm b", "rm c")
      const approvals = [1, 2, 3].map(() => elsewhere(workers.approve("ada")))
      const outcomes = yield* Effect.all(approvals, { concurrency: "unbounded", mode: "either" })
      expect(outcomes.filter(Either.isRight)).toHaveLength(1)
      expect(yield* nextSummary).toContain("rm b")
    })

    test("is not approved by a command that started before it opened", function* () {
      yield* asking("rm a", "rm b")
      const startedAt = yield* Clock.currentTimeMillis
      yield* TestClock.adjust("1 second")
      yield* workers.approve("ada")
      yield* nextSummary
      expect(yield* tagOf(workers.approve("ada", { startedAt }))).toBe("WorkerStateError")
      expect(yield* nextSummary).toContain("rm b")
    })

    test("is given whole however long it is, and logged in part", function* () {
      const command = `echo ${"x".repeat(50_000)}; rm a`
      expect(JSON.stringify((yield* asking(command))?.input)).toContain(command)
      expect(JSON.stringify(yield* events)).not.toContain("rm a")
    })

    test("stays open after an answer that could mean two things", function* () {
      yield* agents.on("go", [ask("How many?", ["2", "4", "8"]), say(({ toolResults }) => toolResults.join())])
      const { messageId } = yield* workers.spawn({ name: "ada", agent, prompt: "go" }, { wait: true })
      expect(yield* tagOf(workers.answer("ada", "3"))).toBe("InvalidInputError")
      yield* workers.answer("ada", "3", { as: "words" })
      expect((yield* workers.awaitReply("ada", messageId!)).reply?.text).toBe("3")
    })
  })
}
