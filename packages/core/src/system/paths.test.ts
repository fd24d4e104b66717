import { expect, it } from "vitest"
import { isWithin } from "./paths.ts"

it.each([
  ["/shop", "/shop", true],
  ["/shop/src", "/shop", true],
  ["/shopping", "/shop", false],
  ["/", "/shop", false],
  ["/shop", "/", true],
  ["/", "/", true],
])("whether %s is within %s is %s", (path, folder, expected) => {
  expect(isWithin(path, folder)).toBe(expected)
})
