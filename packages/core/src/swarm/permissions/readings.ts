import { matchesWildcard } from "./rules.ts"
import { asWritten, readShell, type Redirection, spellings } from "./shell.ts"

type Words = ReadonlyArray<string>

/** All that a command line may do, for deny rules, which match on any reading. */
export interface Readings {
  readonly commands: ReadonlyArray<Words>
  /** With each relative path also from wherever the shell may have gone. */
  readonly redirections: ReadonlyArray<Redirection>
  /** False if the line is malformed, or too involved to read to its end. */
  readonly complete: boolean
}

const setOf = (names: string): ReadonlySet<string> => new Set(names.split(" "))

/** Programs that run the command among their arguments. */
const WRAPPERS = setOf(
  "builtin busybox caffeinate chroot command doas env exec find flock ionice nice nohup parallel setsid stdbuf " +
    "strace sudo taskset time timeout watch xargs bunx npx uvx",
)
/** Package managers, and the subcommands with which they do that. `npm run` takes a script's name instead. */
const RUNNERS: ReadonlyArray<readonly [ReadonlySet<string>, ReadonlySet<string>]> = [
  [setOf("bundle npm pnpm yarn"), setOf("dlx exec")],
  [setOf("pipenv poetry uv"), setOf("run")],
]
/** Programs that run an argument, or else their input, as a command line. */
const SHELLS = setOf("ash bash dash eval fish flock ksh script sh su trap watch zsh")
const PRINTERS = setOf("echo printf")
const MOVES = setOf("cd pushd")

/** In characters. A hook that runs out of time lets its call through, so the reading has to end before that. */
const BUDGET = 1_000_000
const MAX_MOVES = 32

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1)
const isOption = (word: string): boolean => word.startsWith("-")
const withHome = (path: string): string => path.replace(/^\$(HOME\b|\{HOME\})/, "~").replace(/^\$(PWD\b|\{PWD\})/, ".")
const from = (folder: string, path: string): string => (/^[/~]/.test(path) ? path : `${folder}/${path}`)

const isWrapper = ([name = "", ...args]: Words): boolean =>
  WRAPPERS.has(baseName(name)) ||
  RUNNERS.some(([names, verbs]) => names.has(baseName(name)) && args.some((word) => verbs.has(word)))

/** The command as it is, and less the options before a subcommand: `git -C api push` is also `git push`. */
function* forms([name = "", ...args]: Words): Iterable<Words> {
  yield [name, ...args]
  yield [baseName(name), ...args]
  for (let at = 1; at < args.length && args.slice(Math.max(0, at - 2), at).some(isOption); at++) {
    yield [baseName(name), ...args.slice(at)]
  }
}

/**
 * Reads the commands unquoted, without their folders, and out of `sudo`, `xargs`, `sh -c` or a shell's input.
 * `cwd` is where the shell is.
 */
export const everyReading = (text: string, cwd = "."): Readings => {
  const commands: Array<Words> = [[text]]
  const redirections: Array<Redirection> = []
  const folders = [cwd]
  const scripts = new Set([text])
  let left = BUDGET
  let malformed = false
  for (const script of scripts) {
    const line = readShell(script)
    malformed ||= line.malformed && script === text
    for (const redirection of line.redirections) redirections.push(redirection)
    const inputs = [...line.inputs]
    let runsInput = false
    for (const command of line.commands) {
      commands.push([asWritten(command)])
      if (command.name === undefined) continue
      const words = [command.name, ...command.args].map((word) => (word.type === "Word" ? word.value : word.text))
      for (const start of isWrapper(words) ? words.keys() : [0]) {
        if (left < 0) break
        const [name = "", ...args] = words.slice(start)
        for (const form of forms([name, ...args])) {
          left -= form.join(" ").length
          if (left < 0) break
          commands.push(form)
        }
        const program = baseName(name)
        if (PRINTERS.has(program)) inputs.push(args.filter((word) => !isOption(word)).join(" "))
        if (MOVES.has(program)) folders.push(withHome(args.find((word) => !isOption(word)) ?? "~"))
        if (!SHELLS.has(program)) continue
        for (const nested of [...args, args.join(" ")]) scripts.add(nested)
        runsInput ||= args.every(isOption) || args.includes("-s")
      }
    }
    if (runsInput) for (const input of inputs) scripts.add(input)
  }

  // A `cd` starts from the one before it, unless that was in a subshell or failed.
  let reached = "."
  const starts = folders.slice(0, MAX_MOVES).flatMap((folder) => [(reached = from(reached, folder)), from(cwd, folder)])
  return {
    complete: !malformed && left >= 0,
    commands,
    redirections: redirections.flatMap((to) =>
      [...new Set(starts.map((start) => from(start, withHome(to.path))))].map((path) => ({ ...to, path })),
    ),
  }
}

/** `-rf` is two options, while `-name` and `--force` are one each. */
const lettersOf = (option: string): Words => (/^-\w+$/.test(option) ? [...option.slice(1)].map((one) => `-${one}`) : [])
const MAX_CLUSTER = 3

/** Whether the command has the words of a pattern like `git push --force *`, with its options in any place. */
const hasWords = (spelling: string, command: Words): boolean => {
  const wanted = spelling.split(" ")
  if (wanted.pop() !== "*" || wanted[0] !== command[0] || !wanted.some(isOption)) return false
  const operands = command.filter((word) => !isOption(word))
  const options = new Set(command.filter(isOption).flatMap((word) => [word.replace(/=.*/s, ""), ...lettersOf(word)]))
  const hasOption = (option: string): boolean => {
    const letters = lettersOf(option)
    const isCluster = letters.length > 0 && letters.length <= MAX_CLUSTER
    return isCluster ? letters.every((letter) => options.has(letter)) : options.has(option)
  }
  return (
    wanted.filter(isOption).every(hasOption) &&
    wanted.filter((word) => !isOption(word)).every((word, at) => word === operands[at])
  )
}

/** Whether a deny rule's `Bash(…)` pattern matches one of the commands. */
export const mayRun = (pattern: string, { commands }: Readings): boolean => {
  // In the gem `rm|mv` is a regular expression, which stops any command that starts with either.
  const alternatives = /^\S+\|\S+$/.test(pattern) ? pattern.split("|").map((one) => one.replace(/(:\*)?$/, ":*")) : []
  const spelled = [pattern, ...alternatives].flatMap(spellings)
  return commands.some((words) =>
    spelled.some((spelling) => matchesWildcard(spelling, words.join(" ")) || hasWords(spelling, words)),
  )
}
