import type { Argument, Command, Option } from "commander"

export interface Candidate {
  readonly word: string
  readonly description: string
}

export interface Completion {
  readonly candidates: ReadonlyArray<Candidate>
  /** Workers' names belong here too. */
  readonly workers: boolean
  /** And agents' names. */
  readonly agents?: boolean
}

/** An argument takes a worker if its name says so. `show` takes one in place of a session. */
const TAKES_WORKER = /worker|^session$/

const listed = (words: ReadonlyArray<string> = []): Completion => ({
  candidates: words.map((word) => ({ word, description: "" })),
  workers: false,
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
    return { ...listed(awaitingValue.argChoices), agents: awaitingValue.long === "--agent" }

  const help = command.createHelp()
  if (words.at(-1)?.startsWith("-")) {
    const options = help.visibleOptions(command)
    return {
      candidates: options.flatMap(({ long, description }) => (long === undefined ? [] : [{ word: long, description }])),
      workers: false,
    }
  }
  const argument = argumentAt(command, position)
  const subcommands = position === 0 ? help.visibleCommands(command) : []
  return {
    candidates: [
      ...subcommands.map((one) => ({ word: one.name(), description: one.description() })),
      ...listed(argument?.argChoices).candidates,
    ],
    workers: argument !== undefined && TAKES_WORKER.test(argument.name()),
  }
}
