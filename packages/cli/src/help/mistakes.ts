import { nearest } from "@muster/core"
import type { Command } from "commander"

/** What other tools call the same job, which no likeness of spelling would find. */
const SYNONYMS: Readonly<Record<string, ReadonlyArray<string>>> = {
  spawn: ["start", "run", "new"],
  close: ["kill", "stop", "rm"],
  resume: ["restart"],
  show: ["log", "logs", "cat"],
  ls: ["list", "ps", "workers"],
  list: ["ls"],
  "list-sessions": ["ls", "list", "runs"],
  remove: ["rm"],
  restore: ["resume"],
}

/** A command as it is typed, such as `muster swarm show`. */
export const fullName = (command: Command): string =>
  command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name()

/** The subcommand that someone who typed `word` probably wants. */
export const meantCommand = (parent: Command, word: string): string | undefined => {
  const names = parent
    .createHelp()
    .visibleCommands(parent)
    .map((command) => command.name())
  const ofTasks = parent.commands.find((one) => one.name() === "task")?.commands.find((one) => one.name() === word)
  return names.find((name) => SYNONYMS[name]?.includes(word)) ?? (ofTasks ? `task ${word}` : nearest(word, names))
}

export const unknownCommand = (parent: Command, word: string): string => {
  const meant = meantCommand(parent, word)
  const hint = meant === undefined ? "" : ` Did you mean \`${fullName(parent)} ${meant}\`?`
  return `Unknown command ${JSON.stringify(word)}.${hint}`
}

/** One of Commander's complaints about `command`, in sentences like those of every other error. */
export const reworded = (command: Command, message: string, code: string | undefined): string => {
  const [word = ""] = command.args
  const hasSubcommands = command.commands.length > 0
  if (code === "commander.unknownCommand") return unknownCommand(command, word)
  if (code === "commander.excessArguments") {
    if (hasSubcommands) return unknownCommand(command, word)
    const { length } = command.registeredArguments
    const hint = length > 0 ? " Put text that has spaces in quotes." : ""
    return `Unexpected argument ${JSON.stringify(command.args[length])}.${hint}`
  }
  if (code === "commander.unknownOption" && hasSubcommands && word === "--json") {
    return "--json goes after the name of a command."
  }
  const [first = "", hint] = message.replace(/^error: /, "").split(/\n\((Did you mean .*)\)$/)
  const sentence = first.charAt(0).toUpperCase() + first.slice(1).replace(/(?<![.?])$/, ".")
  return hint === undefined ? sentence : `${sentence} ${hint}`
}
