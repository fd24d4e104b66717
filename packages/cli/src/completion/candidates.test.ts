import { Argument, Command, Option } from "commander"
import { expect, it } from "vitest"
import { complete } from "./candidates.ts"

const program = new Command("muster").helpCommand(false)
program.command("send <worker> <message>").option("--timeout <seconds>").option("--wait")
program.command("close <workers...>")
program.command("spawn [prompt]").addOption(new Option("--agent <name>").choices(["claude", "codex"]))
program
  .command("config")
  .command("get")
  .addArgument(new Argument("<key>").choices(["notify"]))
program.command("secret", { hidden: true })

const offered = (line: string) => {
  const { candidates, names } = complete(program, line.split(" "))
  return [...candidates.map(({ word }) => word), ...(names ? [names.toUpperCase()] : [])]
}

it.each([
  ["", ["send", "close", "spawn", "config"]],
  ["config get ", ["notify"]],
  ["send --", ["--timeout", "--wait", "--help"]],
  ["send ", ["WORKERS"]],
  ["send --timeout ", []],
  ["send --timeout 5 --wait ", ["WORKERS"]],
  ["send ada ", []],
  ["close ada bo ", ["WORKERS"]],
  ["spawn --agent ", ["claude", "codex", "AGENTS"]],
  ["spawn -- --", []],
])("after `muster %s` it offers %j", (line, expected) => {
  expect(offered(line)).toEqual(expected)
})
