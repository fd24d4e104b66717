import { type Command, forEachChild, parse, type SyntaxNode } from "unbash"
import { matchesWildcard } from "./rules.ts"

export interface Redirection {
  readonly path: string
  readonly writes: boolean
  /** The path holds an expansion, so only the shell knows what it is. */
  readonly computed: boolean
}

/** What a command line would do. */
export interface ShellLine {
  /** Each simple command, wherever it is nested. */
  readonly commands: ReadonlyArray<Command>
  readonly redirections: ReadonlyArray<Redirection>
  /** The text of its here-documents and here-strings. */
  readonly inputs: ReadonlyArray<string>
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

export const readShell = (line: string): ShellLine => {
  const nodes: Array<SyntaxNode> = [parse(line)]
  for (const node of nodes) forEachChild(node, (child) => void nodes.push(child))
  const redirections = nodes.flatMap((node): ReadonlyArray<Redirection> => {
    if (node.type !== "Redirect" || node.target === undefined) return []
    const { value, text } = node.target
    if (/^\/dev\/(null|stdout|stderr)$/.test(value) || (node.operator.endsWith("&") && /^(\d+|-)$/.test(value)))
      return []
    const writes = node.operator === "<>" ? [true, false] : [!node.operator.startsWith("<")]
    return writes.map((writes) => ({ path: value, writes, computed: /[$`*?[{(~]/.test(text) }))
  })
  return {
    commands: nodes.filter((node) => node.type === "Command"),
    redirections,
    inputs: nodes.flatMap((node) =>
      node.type === "HereDoc" ? node.body.text : node.type === "HereString" ? (node.target?.value ?? []) : [],
    ),
    malformed: nodes.some((node) => node.type === "Script" && (node.errors?.length ?? 0) > 0),
    opaque: nodes.some(isOpaque),
  }
}

/** A command as it was written, with its variable assignments and without its redirections. */
export const asWritten = ({ prefix, name, args }: Command): string =>
  [...prefix.filter((part) => part.type === "Assignment"), ...(name ? [name] : []), ...args]
    .map(({ text }) => text)
    .join(" ")

/** The wildcard patterns that one `Bash(…)` pattern stands for, in Claude Code's syntax and in the gem's. */
export const spellings = (pattern: string): ReadonlyArray<string> =>
  pattern.split(/(?<=:\*)(?:,\s*|\|(?=[^|]*:\*))/).flatMap((one) => {
    const claude = one.replace(/:\*$/, " *")
    // In the gem colons stand for spaces, and a pattern has no spaces of its own.
    const other = one.includes(" ") ? one : one.replaceAll(":", " ").trim()
    return [claude, other].flatMap((spelling) => [spelling, spelling.replace(/ \*$/, "")])
  })

export const matchesCommand = (pattern: string, command: string): boolean =>
  spellings(pattern).some((spelling) => matchesWildcard(spelling, command))
