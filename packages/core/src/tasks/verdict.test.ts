import { expect, test } from "vitest"
import { sampleTask } from "../testing/contracts/taskStore.ts"
import { afterHandBack, commitMessage, firstMessage, goOn, NUDGE, reviewRequest } from "./briefing.ts"
import { readReview, readVerdict } from "./verdict.ts"

test.each([
  ["Did it.\nCOMPLETED", "completed"],
  ["Did it.\r\n\r\n**COMPLETED.**\r\n", "completed"],
  ["Did it.\n```\nCOMPLETED\n```", "completed"],
  ["Did it.\n\n## ✅ Status: `Completed`", "completed"],
  ["**BLOCKED:** the API is missing", "blocked"],
  ["BLOCKED - no key", "blocked"],
  ["COMPLETED\nOne more thing: shall I go on?", "nothing"],
  ["I have COMPLETED half", "nothing"],
  ["NOT COMPLETED", "nothing"],
  ["COMPLETED, but the tests fail", "nothing"],
  ["COMPLETED?", "nothing"],
  ["The file says:\n> COMPLETED", "nothing"],
  ["Blocked users can no longer post.", "nothing"],
  ["", "nothing"],
])("%j is %s", (text, said) => expect(readVerdict(text).said).toBe(said))

test("a reason keeps its own marks", () =>
  expect(readVerdict("**BLOCKED:** need `API_KEY` in *.env")).toMatchObject({ reason: "need `API_KEY` in *.env" }))

test.each([
  ["Fine.\n**APPROVED**", "approved"],
  ["APPROVED WITH TEST CHANGES.", "approved with test changes"],
  ["CHANGES:\n- add a test\n- name it well", "changes"],
  ["APPROVED\nOn second thoughts, no.", "nothing"],
  ["NOT APPROVED", "nothing"],
  ["APPROVED WITH RESERVATIONS", "nothing"],
])("the review %j is %s", (text, verdict) => expect(readReview(text)).toBe(verdict))

const task = sampleTask("prices", { prompt: "Add prices" })
const briefing = firstMessage(task, { checks: ["npm test"], instructions: [], earlier: [] })

test("the briefing follows the prompt, in under 250 words", () => {
  expect(briefing).toMatch(/^Add prices\n\n.*Nobody will answer.*committed for you.*`npm test`.*COMPLETED.*BLOCKED/s)
  expect(briefing.split(/\s+/).length).toBeLessThan(250)
})

test("no echo of what muster says, cut off at any line, reads as a verdict", () => {
  const request = reviewRequest(task, { patch: "+x", files: [], base: "b", held: [], changesTests: [] })
  for (const text of [briefing, NUDGE, goOn(task), afterHandBack("Fix it.", true), request])
    text.split("\n").forEach((_, at, lines) => {
      const echo = lines.slice(0, at + 1).join("\n")
      expect([readVerdict(echo).said, readReview(echo)]).toEqual(["nothing", "nothing"])
    })
})

test.each([
  ["Add prices\n\nThey are in cents.", undefined, "Add prices\n\nThey are in cents."],
  ["## Summary\n\n**Add prices**\n- cents", undefined, "Add prices\n\n- cents"],
  ["", undefined, "Add prices"],
  ["Round the total", "the failed check", "Round the total\n\nThis mends the failed check."],
  ["Add prices", "the failed check", "Mend the failed check: Add prices\n\nThis mends the failed check."],
])("the commit of %j", (summary, mends, message) =>
  expect(commitMessage(task, summary, mends)).toBe(`${message}\n\nMuster-Task: prices\nMuster-Agent: ${task.agent}`),
)
