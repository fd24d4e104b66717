import { expect, it } from "vitest"
import { withHiddenValues } from "./hiddenValues.ts"

const HIDDEN = Symbol("hidden")
type Row = [pid: number, parent: number, group: number, value: string | undefined | typeof HIDDEN]

const valuesOf = (...rows: Array<Row>) => {
  const all: Array<Row> = [[0, 0, 0, HIDDEN], [1, 0, 1, HIDDEN], ...rows]
  const shown = new Map(all.flatMap(([pid, , , value]) => (value === HIDDEN ? [] : [[pid, value] as const])))
  return Object.fromEntries(
    withHiddenValues(
      all.map(([pid, parent, group]) => ({ pid, parent, group })),
      shown,
    ),
  )
}

it("an orphan has the value of its group's leader, or without one of the rest of its group", () => {
  expect(valuesOf([10, 1, 10, "a"], [11, 1, 10, HIDDEN], [12, 11, 12, HIDDEN])).toEqual({ 10: "a", 11: "a", 12: "a" })
  expect(valuesOf([21, 1, 20, "a"], [22, 1, 20, HIDDEN])).toEqual({ 21: "a", 22: "a" })
})

it("the shell that wraps a coordinator's worker is that worker's", () => {
  expect(valuesOf([10, 1, 10, "boss"], [11, 10, 11, HIDDEN], [12, 11, 11, "a"])).toEqual({
    10: "boss",
    11: "a",
    12: "a",
  })
})

it("a person's script or pipeline is nobody's, though it shares a group with an agent", () => {
  expect(valuesOf([10, 5, 10, HIDDEN], [11, 10, 10, undefined], [12, 11, 10, "a"])).toEqual({ 12: "a" })
  // The muster between them was killed.
  expect(valuesOf([10, 5, 10, HIDDEN], [12, 1, 10, "a"])).toEqual({ 12: "a" })
  expect(valuesOf([5, 1, 5, HIDDEN], [11, 5, 10, HIDDEN], [12, 1, 10, "a"])).toEqual({ 12: "a" })
  expect(valuesOf([21, 1, 20, "a"], [22, 1, 20, undefined], [23, 1, 20, HIDDEN])).toEqual({ 21: "a" })
})
