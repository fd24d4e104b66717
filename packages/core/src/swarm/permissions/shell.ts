import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash"
import { matchesWildcard } from "./rules.ts"
import { expand } from "./words.ts"

export interface Redirection {
  /** It may hold `UNKNOWN`. */
  readonly path: string
  readonly writes: boolean
}

/** What a command line would do, for allow rules, which take it as it is written. */
export interface ShellLine {
  /** Each simple command, wherever it is nested. */
  readonly commands: ReadonlyArray<Command>
  readonly redirections: ReadonlyArray<Redirection>
  readonly malformed: boolean
  /** It can run code or set variables in a way that its commands don't show. */
  readonly opaque: boolean
}

const isOpaque = (node: SyntaxNode): boolean => {
  switch (node.type) {
    // Arithmetic evaluates subscripts, and with them any `$(…)` that a variable holds.
    case "ArithmeticCommand":
    case "ArithmeticExpansion":
    case "ArithmeticFor":
    case "TestCommand":
    case "Function":
    case "Coproc":
    case "Select":
    case "FileDescriptorVariable":
      return true
    case "ParameterExpansion":
      return node.prefix !== undefined || node.index !== undefined || node.operation !== undefined
    // A loop over PATH changes what the commands in it mean.
    case "For":
      return /[A-Z]|^path$/.test(node.name.value)
    default:
      return false
  }
}

/** The files that a redirection opens. */
export const redirectionsOf = ({ target, operator }: Redirect): ReadonlyArray<Redirection> => {
  if (target === undefined || (target.parts?.length === 1 && target.parts[0]?.type === "ProcessSubstitution")) return []
  const path = expand(target).text
  if (/^\/dev\/(null|stdout|stderr)$/.test(path) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(path))) return []
  return (operator === "<>" ? [true, false] : [!operator.startsWith("<")]).map((writes) => ({ path, writes }))
}

export const readShell = (line: string): ShellLine => {
  const nodes: Array<SyntaxNode> = [parse(line)]
  for (const node of nodes) forEachChild(node, (child) => void nodes.push(child))
  return {
    commands: nodes.filter((node) => node.type === "Command"),
    redirections: nodes.filter((node) => node.type === "Redirect").flatMap(redirectionsOf),
    malformed: nodes.some((node) => node.type === "Script" && (node.errors?.length ?? 0) > 0),
    opaque: nodes.some(isOpaque),
  }
}

/** A command as it was written, with its variable assignments and without its redirections. */
export const asWritten = ({ prefix, name, args }: Command): string =>
  [...prefix.filter((part) => part.type === "Assignment"), ...(name ? [name] : []), ...args]
    .map(({ text }) => text)
    .join(" ")

/** The wildcard patterns that one `Bash(…)` pattern stands for, in the agent's syntax and in the gem's. */
export const spellings = (pattern: string): ReadonlyArray<string> =>
  pattern.split(/(?<=:\*)(?:,\s*|\|(?=[^|]*:\*))/).flatMap((one) => {
    const own = one.replace(/:\*$/, " *")
    // In the gem colons stand for spaces, and a pattern has no spaces of its own.
    const other = one.includes(" ") ? one : one.replaceAll(":", " ").trim()
    return [own, other].flatMap((spelling) => [spelling, spelling.replace(/ \*$/, "")])
  })

export const matchesCommand = (pattern: string, command: string): boolean =>
  spellings(pattern).some((spelling) => matchesWildcard(spelling, command))
