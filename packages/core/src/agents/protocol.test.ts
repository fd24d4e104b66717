import { expect, test } from "vitest"
import { askEach, type Decision, type WireHost } from "./protocol.ts"

test("each question's answer has the labels that were chosen, and any words after them", () => {
  const decisions: Array<Decision> = [
    { kind: "choose", indexes: [1] },
    { kind: "write", words: "audit" },
    { kind: "write", words: "audit", indexes: [0, 1] },
  ]
  const questions = decisions.map(() => ({ question: "Which?", options: ["Lint", "Tests"], multiple: true }))
  const link = { ask: (_key, _request, decided) => decided(decisions.shift()!) } as WireHost
  const heard: Array<unknown> = []
  const hear = (what: unknown) => void heard.push(what)
  askEach(link, 1, questions, hear, hear)
  expect(heard).toEqual([[["Tests"], ["audit"], ["Lint", "Tests", "audit"]]])
})
