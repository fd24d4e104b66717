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
    if (value === "/dev/null" || (node.operator.endsWith("&") && /^(\d+|-)$/.test(value))) return []
    return [{ path: value, writes: node.operator !== "<", computed: /[$`*?[{(~]/.test(text) }]
  })
  return {
    commands: nodes.filter((node) => node.type === "Command"),
    redirections,
    malformed: nodes.some((node) => node.type === "Script" && (node.errors?.length ?? 0) > 0),
    opaque: nodes.some(isOpaque),
  }
}

/** A command as it was written, with its variable assignments and without its redirections. */
export const asWritten = ({ prefix, name, args }: Command): string =>
  [...prefix.filter((part) => part.type === "Assignment"), ...(name ? [name] : []), ...args]
    .map(({ text }) => text)
    .join(" ")

/** Programs that run the command among their arguments. */
const WRAPPERS: ReadonlySet<string> = new Set(
  "builtin busybox command doas env exec find ionice nice nohup setsid stdbuf sudo time timeout watch xargs".split(" "),
)
/** Programs that run an argument as a command line. */
const SHELLS: ReadonlySet<string> = new Set("bash dash eval ksh sh su trap watch zsh".split(" "))
/** How far into a wrapper's arguments, and how many shells deep, a command is looked for. */
const MAX_WRAPPER_ARGUMENTS = 64
const MAX_SHELL_DEPTH = 4

const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

/** Every way to read the line's commands: unquoted, without their folders, and out of `sudo`, `xargs` or `sh -c`. */
export const everyReading = (line: ShellLine, depth = 0): ReadonlyArray<string> =>
  line.commands.flatMap((command) => {
    if (command.name === undefined) return [asWritten(command)]
    const words = [command.name, ...command.args].map((word) => (word.type === "Word" ? word.value : word.text))
    const starts = WRAPPERS.has(baseName(command.name.value)) ? Math.min(words.length, MAX_WRAPPER_ARGUMENTS) : 1
    const readings = Array.from({ length: starts }, (_, start) => words.slice(start)).flatMap(
      ([name = "", ...args]) => {
        const scripts = SHELLS.has(baseName(name)) && depth < MAX_SHELL_DEPTH ? new Set([...args, args.join(" ")]) : []
        return [
          [name, ...args].join(" "),
          [baseName(name), ...args].join(" "),
          ...[...scripts].flatMap((script) => everyReading(readShell(script), depth + 1)),
        ]
      },
    )
    return [asWritten(command), ...readings]
  })

/** The wildcard patterns that one `Bash(…)` pattern stands for, in Claude Code's syntax and in the gem's. */
const spellings = (pattern: string): ReadonlyArray<string> =>
  pattern.split(/(?<=:\*),\s*/).flatMap((one) => {
    const claude = one.replace(/:\*$/, " *")
    // In the gem colons stand for spaces, and a pattern has no spaces of its own.
    const other = one.includes(" ") ? one : one.replaceAll(":", " ").trim()
    return [claude, other].flatMap((spelling) => [spelling, spelling.replace(/ \*$/, "")])
  })

export const matchesCommand = (pattern: string, command: string): boolean =>
  spellings(pattern).some((spelling) => matchesWildcard(spelling, command))
