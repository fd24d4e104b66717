import type { Argument, Command, Option } from "commander"

export interface Candidate {
  readonly word: string
  readonly description: string
}

export interface Completion {
  readonly candidates: ReadonlyArray<Candidate>
  /** The names of these belong here too. */
  readonly names?: Named
}

export type Named = "workers" | "tasks" | "machines" | "agents"

const BY_OPTION: Readonly<Record<string, Named>> = {
  "--agent": "agents",
  "--after": "tasks",
  "--from": "workers",
  "--machine": "machines",
}

/** An argument's name says what it takes. `show` takes a worker in place of a session. */
const namedBy = (command: Command, argument: string = ""): Named | undefined => {
  if (command.parent?.name() === "machine") return command.name() === "remove" && argument ? "machines" : undefined
  return /worker|^session$/.test(argument) ? "workers" : /^tasks?$/.test(argument) ? "tasks" : undefined
}

const listed = (words: ReadonlyArray<string> = []): Completion => ({
  candidates: words.map((word) => ({ word, description: "" })),
})

const argumentAt = ({ registeredArguments: all }: Command, position: number): Argument | undefined =>
  all[position] ?? (all.at(-1)?.variadic ? all.at(-1) : undefined)

/** What may stand in place of the last of `words`, by the declarations alone. The caller filters by what is typed. */
export const complete = (program: Command, words: ReadonlyArray<string>): Completion => {
  let command = program
  let position = 0
  let awaitingValue: Option | undefined
  for (const word of words.slice(0, -1)) {
    const subcommand = command.commands.find((one) => [one.name(), ...one.aliases()].includes(word))
    if (awaitingValue !== undefined) awaitingValue = undefined
    else if (word === "--") return listed()
    else if (/^-./.test(word)) {
      awaitingValue = command.options.find(({ required, long, short }) => required && [long, short].includes(word))
    } else if (position === 0 && subcommand !== undefined) command = subcommand
    else position++
  }
  if (awaitingValue !== undefined)
    return { ...listed(awaitingValue.argChoices), names: BY_OPTION[awaitingValue.long ?? ""] }

  const help = command.createHelp()
  if (words.at(-1)?.startsWith("-")) {
    const options = help.visibleOptions(command)
    return {
      candidates: options.flatMap(({ long, description }) => (long === undefined ? [] : [{ word: long, description }])),
    }
  }
  const argument = argumentAt(command, position)
  const subcommands = position === 0 ? help.visibleCommands(command) : []
  return {
    candidates: [
      ...subcommands.map((one) => ({ word: one.name(), description: one.description() })),
      ...listed(argument?.argChoices).candidates,
    ],
    names: namedBy(command, argument?.name()),
  }
}
