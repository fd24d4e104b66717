/** Options of an agent's command line, by how many values follow them. Each pattern matches a whole name. */
export interface OptionNames {
  readonly none: RegExp
  readonly one: RegExp
  readonly many?: RegExp
}

const partition = (
  { none, one, many }: OptionNames,
  argv: ReadonlyArray<string>,
): { readonly picked: ReadonlyArray<string>; readonly rest: ReadonlyArray<string> } => {
  const picked: Array<string> = []
  const rest: Array<string> = []
  let owed = 0
  for (const [at, word] of argv.entries()) {
    const isValue = owed === 1 || (owed > 1 && !word.startsWith("-"))
    if (!isValue && word === "--") return { picked, rest: [...rest, ...argv.slice(at)] }
    // `--name=value` and `-nvalue` bring their value along.
    const [name = word] = /^(--[^=]+|-\w)/.exec(word) ?? []
    const takes = none.test(name) ? 0 : one.test(name) ? 1 : many?.test(name) ? Infinity : undefined
    if (isValue || takes !== undefined) picked.push(word)
    else rest.push(word)
    owed = isValue ? owed - 1 : name === word ? (takes ?? 0) : 0
  }
  return { picked, rest }
}

/** The named options of a command line, with their values. Prompts, subcommands and all other options are left out. */
export const pickOptions =
  (names: OptionNames) =>
  (argv: ReadonlyArray<string>): ReadonlyArray<string> =>
    partition(names, argv).picked

/** A command line less the named options and their values. */
export const withoutOptions =
  (names: OptionNames) =>
  (argv: ReadonlyArray<string>): ReadonlyArray<string> =>
    partition(names, argv).rest

/** The value that a command line gives an option last, as `NAME VALUE` or `NAME=VALUE`. */
export const optionValue = (argv: ReadonlyArray<string>, name: RegExp): string | undefined =>
  argv
    .flatMap((word, at) => {
      const [given = "", value = argv[at + 1]] = word.split(/=(.*)/s, 2)
      return (name.test(given) && value) || []
    })
    .at(-1)
