import { expect, test } from "vitest"
import { TextCommand } from "./TextCommand.ts"

const parse = (...argv) => {
  const program = new TextCommand()
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeErr: () => {} })
  const send = program.command("send [words...]").option("--wait")
  program.parse(["send", ...argv], { from: "user" })
  return { words: send.args, ...send.opts() }
}

test.each(["- first\n- second", "-v is missing", "--help me out"])(
  "%j is text, and flags after it still count",
  (text) => {
    expect(parse("cart", text, "--wait")).toEqual({ words: ["cart", text], wait: true })
  },
)

test("what follows -- is passed on, after text too", () => {
  expect(parse("-v is missing", "--", "--wait")).toEqual({ words: ["-v is missing", "--wait"] })
})

test.each(["--wiat", "--timeuot=3 s"])("the mistyped flag %s is an error, never text", (flag) => {
  expect(() => parse("cart", "-v is missing", flag)).toThrow(/Unknown option/)
})
