import { expect, test } from "vitest"
import { costOf } from "./format.ts"

test("a model without a price is never shown as free", () => {
  const costs = [{}, { costUsd: 2 }, { costUsd: 2, unpriced: ["new"] }, { unpriced: ["new"] }]
  expect(costs.map((cost) => costOf(cost))).toEqual(["", "$2.00", "$2.00+", "no price"])
})
