import { Effect } from "effect"
import { expect, it } from "vitest"
import { parseTime } from "./times.ts"

it.each([
  ["2026-02-03", "2026-02-03T00:00:00.000Z"],
  ["2026-02-03T14:00:25.418204", "2026-02-03T14:00:25.418Z"],
  [" 2026-02-03 14:00z ", "2026-02-03T14:00:00.000Z"],
  ["2026-02-03T14:00:00+02:00", "2026-02-03T12:00:00.000Z"],
])("%s is %s", (text, expected) => {
  expect(Effect.runSync(parseTime("since", text))).toBe(Date.parse(expected))
})

it.each(["yesterday", "03/02/2026", "2026-02-30", "2026-13-01", "2026-02-03T25:00"])("%s is refused", (text) => {
  expect(Effect.runSync(Effect.flip(parseTime("since", text))).message).toContain("since is not a time")
})
