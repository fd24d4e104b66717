import type { Command, CommandArgument, ParsedScript, Redirection, WordPart } from "unbash"

/** Stands for any text that only the shell will know. No real argument can hold it. */
export const UNKNOWN = "\0"

/** What a word becomes once the shell has expanded it. */
export interface Arg {
  readonly text: string
  /** `many`: any number of arguments that each fit `text`, as from a glob. `any`: any arguments at all. */
  readonly count: "one" | "many" | "any"
}

export const one = (text: string): Arg => ({ text, count: "one" })
export const ANY: Arg = { text: UNKNOWN, count: "any" }
export const isKnown = ({ text }: Arg): boolean => !text.includes(UNKNOWN)
export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

/** zsh reads `=rm` as the path of rm, and on macOS `RM` finds it too. */
export const programOf = (name: string): string => baseName(name).replace(/^=/, "").toLowerCase()

/** The command whose output a `$(…)` gives, if it holds one command or one pipeline. */
export const lastCommand = (script: ParsedScript | undefined): Command | undefined => {
  const only = script?.commands.length === 1 ? script.commands[0]?.command : undefined
  const last = only?.type === "Pipeline" ? only.commands.at(-1) : only
  return last?.type === "Command" ? last : undefined
}

/** What redirections put on standard input. Nothing if they leave it alone. */
export const inputOf = (redirects: ReadonlyArray<Redirection>): string | undefined => {
  const last = redirects.findLast(({ descriptor, operator }) =>
    descriptor === undefined
      ? operator.startsWith("<")
      : descriptor.type === "FileDescriptor" && descriptor.value === 0,
  )
  if (last === undefined) return undefined
  if (last.type === "HereString" && last.target !== undefined) return expand(last.target).text
  if (last.type !== "HereDoc" || (!last.delimiter?.quoted && /[$`\\]/.test(last.body.text))) return UNKNOWN
  return last.operator === "<<-" ? last.body.text.replace(/^\t+/gm, "") : last.body.text
}

const expandPart = (part: WordPart, isQuoted: boolean): ReadonlyArray<Arg> => {
  const unknown = isQuoted ? one(UNKNOWN) : ANY
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [one(part.value)]
    case "DoubleQuoted":
    case "LocaleString":
      return part.parts.flatMap((inner) => expandPart(inner, true))
    case "Glob":
    case "BraceExpansion":
      return [/[$`]/.test(part.text) ? ANY : { text: UNKNOWN, count: "many" }]
    case "ProcessSubstitution":
      return [one(`/dev/fd/${UNKNOWN}`)]
    case "ArithmeticExpansion":
      return [one(UNKNOWN)]
    case "CommandExpansion": {
      // `"$(cat <<'EOF' …)"` is how agents write a message of several lines.
      const command = lastCommand(part.script)
      const isCat = isQuoted && command?.name?.text === "cat" && command.suffix.length === 1
      const text = isCat && command.args.length === 0 ? inputOf(command.redirects) : undefined
      return [text === undefined ? unknown : one(text.replace(/\n+$/, ""))]
    }
    default:
      return [/^\$[$?!#]$/.test(part.text) ? one(UNKNOWN) : part.text.includes("@") ? ANY : unknown]
  }
}

/** `$HOME` or `$PWD` as the first step of a path. */
const FOLDER = /^"?(?:\$(HOME|PWD)|\$\{(HOME|PWD)\}|\$\(pwd\))"?(?:\/|$)/

/** The variable that `expand` takes to be as the shell started with it. */
export const folderVariable = (text: string): string | undefined =>
  text.startsWith("~") ? "HOME" : FOLDER.test(text) ? (/HOME|PWD/.exec(text)?.[0] ?? "PWD") : undefined

export const expand = (word: CommandArgument): Arg => {
  if (word.type === "Assignment") {
    const value = word.value.type === "Word" ? expand(word.value).text : UNKNOWN
    return one(`${word.name}=${value}`)
  }
  const pieces = (word.parts?.flatMap((part) => expandPart(part, false)) ?? [one(word.value)]).map((piece, at) =>
    at === 0 && FOLDER.test(word.text) ? one(folderVariable(word.text) === "HOME" ? "~" : ".") : piece,
  )
  const text = pieces.map((piece) => piece.text).join("")
  const count = (["any", "many"] as const).find((count) => pieces.some((piece) => piece.count === count)) ?? "one"
  // `~-` and `~name` are folders that muster doesn't know.
  return { text: /^~[^/]/.test(word.text) ? text.replace(/^[^/]*/, UNKNOWN) : text, count }
}
