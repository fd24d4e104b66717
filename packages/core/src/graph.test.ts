import { expect, it } from "vitest"
import { findCycles } from "./graph.ts"

it("each connection that leads back is one cycle, and two callers of one instance are none", () => {
  const graph = new Map(Object.entries({ a: ["b", "c"], b: ["d"], c: ["d", "a"], d: [], x: ["y"], y: ["x"] }))
  expect(findCycles(graph, "a").map((cycle) => cycle.join(""))).toEqual(["aca", "xyx"])
})

it("a cycle is found at the end of a chain deeper than the stack", () => {
  const graph = new Map(Array.from({ length: 20_000 }, (_, n) => [`${n}`, [`${Math.min(n + 1, 19_999)}`]]))
  expect(findCycles(graph, "0")).toEqual([["19999", "19999"]])
})
