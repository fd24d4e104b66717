import { expect, it } from "vitest"
import { moment } from "./declare.ts"

it("a day starts at local midnight, and an ISO time keeps its zone", () => {
  expect(moment("2028-02-29")).toBe(new Date(2028, 1, 29).getTime())
  expect(moment("2026-03-01T00:30+02:00")).toBe(Date.UTC(2026, 1, 28, 22, 30))
})

it.each(["2026-02-29", "2026-04-31", "2026-02-30T12:00Z"])("%s is refused, not taken for a later day", (text) => {
  expect(() => moment(text)).toThrow(`There is no day ${text.slice(0, 10)}.`)
})
