import { matchesWildcard } from "./rules.ts"
import { spellings } from "./shell.ts"
import { type Arg, baseName, isKnown, one, programOf, UNKNOWN } from "./words.ts"

type Args = ReadonlyArray<Arg>

/** Whether some text fits both a rule's wildcards and a word with unknown stretches. */
const overlaps = (pattern: string, text: string): boolean => {
  if (!text.includes(UNKNOWN)) return matchesWildcard(pattern, text)
  if (!pattern.includes("*")) return matchesWildcard(text.replaceAll(UNKNOWN, "*"), pattern)
  const [ours, theirs] = [pattern.split("*"), text.split(UNKNOWN)]
  const [a = "", b = "", y = "", z = ""] = [ours[0], theirs[0], ours.at(-1), theirs.at(-1)]
  return (a.startsWith(b) || b.startsWith(a)) && (y.endsWith(z) || z.endsWith(y))
}

const isOption = (word: string): boolean => /^-./.test(word)
const MAX_CLUSTER = 3

/** `-rf` is two options, while `-name` and `--force` are one each. */
const optionsIn = (word: string): ReadonlyArray<string> =>
  /^-\w+$/.test(word) && word.length <= MAX_CLUSTER + 1 ? [...word.slice(1)].map((letter) => `-${letter}`) : [word]

const givesOption = ({ text, count }: Arg, option: string): boolean => {
  if (count === "any" || overlaps(option, text) || overlaps(option, text.replace(/=.*/s, ""))) return true
  // Long options may be cut short, and letters joined.
  if (option.startsWith("--")) return /^--\w{2}/.test(text) && option.startsWith(text)
  return (
    option.length === 2 && /^[-\0][\w\0]*$/.test(text) && (text.includes(option.slice(1)) || text.includes(UNKNOWN))
  )
}

/** An option that is known to take the next word, or known not to. Any other may. */
const TAKES_VALUE = /^git (-C|-c|--git-dir|--work-tree)$/
const TAKES_NONE = /^--$|^--no-|=/

/** Whether the operands can start with those wanted, whatever options stand between them. */
const hasOperands = (program: string, wanted: ReadonlyArray<string>, args: Args, isOpen: boolean): boolean => {
  /** How many of the wanted ones each reading has met. */
  let met = new Set([0])
  let previous = ""
  for (const { text, count } of args) {
    const isValue = met.size === 1 && met.has(0) && TAKES_VALUE.test(`${program} ${previous}`) && count === "one"
    const mayBeValue = /^(-.|\0)/.test(previous) && !TAKES_NONE.test(previous)
    const mayBeSkipped = /^([-+].|\0)/.test(text) || mayBeValue || count !== "one"
    const next = new Set<number>()
    for (const start of met) {
      // A rule without a star names a whole command, after which only its own options may follow.
      if (start === wanted.length ? isOpen || count !== "one" : mayBeSkipped) next.add(start)
      for (const [at, word] of isValue ? [] : wanted.slice(start).entries()) {
        if (count !== "any" && !overlaps(word, text)) break
        next.add(start + at + 1)
        if (count === "one") break
      }
    }
    met = next
    previous = isValue ? "" : count === "any" ? UNKNOWN : text
  }
  return met.has(wanted.length)
}

/** Whether the command has the words of a pattern like `git push --force *`, with its options in any place. */
const hasWords = (spelling: string, [name, ...args]: Args): boolean => {
  const [first = "", ...wanted] = spelling.replace(/ \*$/, "").split(" ")
  if (name === undefined || (first !== name.text && first.toLowerCase() !== programOf(name.text))) return false
  const options = wanted.filter(isOption).flatMap(optionsIn)
  const end = args.findIndex(({ text }, at) => text === "--" && !isOption(args[at - 1]?.text ?? ""))
  // What follows `--` is no option, unless the program hands it on.
  const given = args.filter((arg, at) => end < 0 || at < end || isKnown(arg))
  const isOpen = spelling.endsWith(" *")
  const isOwn = (arg: Arg): boolean => isOption(arg.text) && options.some((option) => givesOption(arg, option))
  const operands = wanted.filter((word) => !isOption(word))
  return (
    options.every((option) => given.some((arg) => givesOption(arg, option))) &&
    hasOperands(first, operands, isOpen ? args : args.filter((arg) => !isOwn(arg)), isOpen)
  )
}

/** The command as one text, and less the options before a subcommand: `git -C api push` is also `git push`. */
function* texts([name = one(""), ...args]: Args): Iterable<string> {
  const words = args.map(({ text }) => text)
  yield [name.text, ...words].join(" ")
  yield [baseName(name.text), ...words].join(" ")
  for (let at = 1; at < Math.min(words.length, 16) && words.slice(Math.max(0, at - 2), at).some(isOption); at++) {
    yield [baseName(name.text), ...words.slice(at)].join(" ")
  }
}

/** Whether a deny rule's `Bash(…)` pattern can match the command, whatever its unknown parts turn out to be. */
export const mayMatch = (pattern: string): ((command: Args) => boolean) => {
  // In the gem `rm|mv` is a regular expression, which stops any command that starts with either.
  const alternatives = /^\S+\|\S+$/.test(pattern) ? pattern.split("|").map((one) => one.replace(/(:\*)?$/, ":*")) : []
  const spelled = [...new Set([pattern, ...alternatives].flatMap(spellings))]
  return (command) =>
    spelled.some((spelling) => {
      // Any star but the one that stands for "more arguments" can span words.
      const matches = /\*.|[^\s:]\*$/.test(spelling) ? overlaps : matchesWildcard
      return hasWords(spelling, command) || [...texts(command)].some((text) => matches(spelling, text))
    })
}
