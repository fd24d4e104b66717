import type { Command } from "commander"
import { expect, test } from "vitest"
import { makeProgram } from "../program.ts"

const complaint = async (line: string): Promise<string> => {
  const program = makeProgram()
  let written = ""
  const capture = (command: Command): void => {
    command.configureOutput({ writeErr: (text) => (written += text) })
    command.commands.forEach(capture)
  }
  capture(program)
  await expect(program.parseAsync(line.split(" "), { from: "user" })).rejects.toMatchObject({ exitCode: 1 })
  return written
}

test.each([
  ["spwan x", 'Unknown command "spwan". Did you mean `muster spawn`?'],
  ["kill cart", 'Unknown command "kill". Did you mean `muster close`?'],
  ["frobnicate", 'Unknown command "frobnicate".'],
  ["help spwan", 'Unknown command "spwan". Did you mean `muster spawn`?'],
  ["worktrees prnue", 'Unknown command "prnue". Did you mean `muster worktrees prune`?'],
  ["swarm valdate --json", 'Unknown command "valdate". Did you mean `muster swarm validate`?'],
  ["swarm ls", 'Unknown command "ls". Did you mean `muster swarm list-sessions`?'],
  ["swarm -w team.yml", "--worktree would take team.yml for a branch. Name the swarm file before it."],
  ["ls --jsno", "Unknown option '--jsno'. Did you mean --json?"],
  ["--json ls", "--json goes after the name of a command."],
  ["ls cart", 'Unexpected argument "cart".'],
  ["send cart add a test", 'Unexpected argument "a". Put text that has spaces in quotes.'],
])("`muster %s` is told: %s", async (line, expected) => {
  expect((await complaint(line)).split("\n")[0]).toBe(`Error: ${expected}`)
})

test("a missing argument is followed by the command's usage and where to find its help", async () => {
  expect(await complaint("config set notify")).toBe(
    [
      "Error: Missing required argument 'value'.",
      "Usage: muster config set [options] <key> <value>",
      "`muster config set --help` has the options and an example.\n",
    ].join("\n"),
  )
})
