/** Options of an agent's command line, by how many values follow them. Each pattern matches a whole name. */
export interface OptionNames {
  readonly none: RegExp
  readonly one: RegExp
  readonly many?: RegExp
}

/** The named options of a command line, with their values. Prompts, subcommands and all other options are left out. */
export const pickOptions =
  ({ none, one, many }: OptionNames) =>
  (argv: ReadonlyArray<string>): ReadonlyArray<string> => {
    const picked: Array<string> = []
    let owed = 0
    for (const word of argv) {
      const isValue = owed === 1 || (owed > 1 && !word.startsWith("-"))
      if (!isValue && word === "--") break
      // `--name=value` and `-nvalue` bring their value along.
      const [name = word] = /^(--[^=]+|-\w)/.exec(word) ?? []
      const takes = none.test(name) ? 0 : one.test(name) ? 1 : many?.test(name) ? Infinity : undefined
      if (isValue || takes !== undefined) picked.push(word)
      owed = isValue ? owed - 1 : name === word ? (takes ?? 0) : 0
    }
    return picked
  }
