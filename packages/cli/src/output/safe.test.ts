import { expect, it } from "vitest"
import { toJson } from "./safe.ts"

it("JSON holds no character that a terminal acts on, and reads back as it was", () => {
  const text = `${String.fromCharCode(...Array(0x100).keys())}\\\x9b\u202e\u2066é😀`
  const json = toJson({ [text]: text })
  expect(json).not.toMatch(/[\p{Cc}\u202e\u2066]/u)
  expect(JSON.parse(json)).toEqual({ [text]: text })
})
