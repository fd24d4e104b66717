import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { parse } from "shell-quote"
import { describe, expect, test } from "vitest"
import { makeProgram } from "./program.ts"

const program = makeProgram()
const root = join(import.meta.dirname, "../../..")
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
]
const read = (page) => readFileSync(join(root, page), "utf8")

const listed = (command) =>
  command.commands.filter((sub) => sub.name() !== "help" && command.createHelp().visibleCommands(command).includes(sub))
const everyCommand = (command) => [command, ...listed(command).flatMap(everyCommand)]
const commands = everyCommand(program).slice(1)
const helpOf = (command) => {
  let help = ""
  command.configureOutput({ writeOut: (text) => (help += text), writeErr: () => {} }).outputHelp()
  return help
}
const helps = commands.map(helpOf)
for (const command of commands) command.action(() => {})

/** The arguments of each `muster` command in a text, up to any pipe, redirection or comment. */
const samplesIn = (text) =>
  [...text.matchAll(/^\s*(?:\$ )?muster (.*)/gm)].map(([, line]) => {
    const words = parse(line, (name) => name).map((word) => word.pattern ?? word)
    const end = words.findIndex((word) => typeof word !== "string")
    return end === -1 ? words : words.slice(0, end)
  })
const expectToParse = (args) => {
  if (args.some((arg) => /^--(help|version)$/.test(arg))) return
  expect(() => program.parse(args, { from: "user" }), `muster ${args.join(" ")}`).not.toThrow()
}

describe.each([...pages, "CHANGELOG.md", "CONTRIBUTING.md"])("%s", (page) => {
  test("shows only commands that parse, and links only to what exists", () => {
    const blocks = [...read(page).matchAll(/^```(?:console|sh|bash)\n(.*?)^```/gms)].map(([, block]) => block)
    blocks.flatMap(samplesIn).forEach(expectToParse)
    const targets = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => target)
    expect(targets.filter((target) => !existsSync(join(root, dirname(page), target)))).toEqual([])
  })
})

test("every command's help has an example that parses", () => {
  const examples = helps.map((help) => samplesIn(help.split(/^Examples?:$/m)[1] ?? ""))
  const without = commands.filter((command, at) => command.commands.length === 0 && !/^Examples?:$/m.test(helps[at]))
  expect(without.map((command) => command.name())).toEqual([])
  examples.flat().forEach(expectToParse)
})

test("the command line's page names every command, and the README every page", () => {
  expect(
    listed(program)
      .map((command) => command.name())
      .filter((name) => !read("docs/cli.md").includes(`\`${name}`)),
  ).toEqual([])
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([])
})
