import type { Task } from "@muster/contracts"
import { expect, test } from "vitest"
import { looksLikeList } from "./isList.ts"
import { stretchesOf } from "./phases.ts"
import { chainOf, stepsOf } from "./steps.ts"

test.each([
  ["# Plan\r\nSome words.\r\n- [ ] One\r\n- [x] Two", true],
  ["defaults:\n  agent: codex\ntasks:\n- One", true],
  ['{\n  "userStories": []\n}', true],
  ["## Phase 1\n1. One\n   more\n2. Two", true],
  ["Fix the cart:\n- it rounds\n- it is slow", false],
  ["Mend this file:\n```\ntasks:\n- [ ] a\n- [ ] b\n```", false],
])("%j is a list: %s", (text, isList) => expect(looksLikeList(text)).toBe(isList))

test("a timeline gives the stretches of work, checks and waits, with none while a task is queued", () => {
  const entries = [
    "started",
    "completed",
    "examined",
    "in the line",
    "checking",
    "failed",
    "edited",
    "queued",
    "running",
  ]
  const timeline = entries.map((what, at) => ({ at: new Date(at).toISOString(), what, detail: "" }))
  expect(stretchesOf({ timeline }).map(({ phase, from, to }) => `${phase} ${from}-${to ?? ""}`)).toEqual([
    "work 0-1",
    "checked 1-3",
    "line 3-4",
    "checked 4-5",
    "waiting 5-7",
    "work 8-",
  ])
})

test("a phase is one bundle, a step follows the longest chain, and a chain leaves the others out", () => {
  const tasks = [..."abcdefg"].map((id) => ({ id }) as Task)
  const steps = stepsOf({
    tasks,
    order: {
      d: [["a", "c"]],
      e: [["a", "c"]],
      f: [
        ["d", "d"],
        ["gone", "gone"],
      ],
    },
  })
  const named = (bundles) => [...bundles].map((bundle) => bundle.tasks.map(({ id }) => id).join(""))
  expect(steps.map(named)).toEqual([["abc", "g"], ["d", "e"], ["f"]])
  expect(named(chainOf(steps[1][0], steps.flat()))).toEqual(["d", "abc", "f"])
})
