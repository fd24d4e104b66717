import { expect, it } from "vitest"
import { csv } from "./csv.ts"

it("keeps each text a text in a spreadsheet, and numbers numbers", () => {
  expect(
    csv([
      ["=cmd()", " @x", "-1", "a;+b", 'say "hi", you', "\x1b[31mred"],
      [0.5, undefined],
    ]),
  ).toBe(`'=cmd(),' @x,'-1,"a;'+b","say ""hi"", you",red\n0.5,`)
})
