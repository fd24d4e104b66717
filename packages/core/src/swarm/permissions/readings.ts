import { type Command, forEachChild, parse, type SyntaxNode, type Word } from "unbash"
import { type Action, actionsOf, isOutlet, isShell } from "./programs.ts"
import { asWritten, type Redirection, redirectionsOf } from "./shell.ts"
import { type Arg, baseName, expand, folderVariable, inputOf, lastCommand, one, UNKNOWN } from "./words.ts"

/** All that a command line may do, for deny rules, which match on any reading. */
export interface Readings {
  readonly commands: ReadonlyArray<ReadonlyArray<Arg>>
  /** With each relative path from wherever the shell may have gone. */
  readonly redirections: ReadonlyArray<Redirection>
  /** What muster can't tell, if the line may do more than these show. */
  readonly doubt: string | undefined
}

interface Place {
  /** The text on standard input. */
  readonly input: string | undefined
  /** It may run more than once, or later than it stands. */
  readonly repeats: boolean
  /** An argument of a program that muster doesn't know. It may be no command line at all. */
  readonly isGuess: boolean
  readonly depth: number
}

/** In characters. A hook that runs out of time lets its call through, so the reading has to end before that. */
const BUDGET = 2_000_000
/** Every rule looks at each word of each reading. */
const WORD_COST = 10
const MAX_DEPTH = 200
const MAX_FOLDERS = 64

/** Variables whose value a shell runs. */
const CODE_VARIABLE = /^(BASH_(ENV|ALIASES|CMDS|FUNC_.*)|PS[0124]|PROMPT_COMMAND|ZDOTDIR|aliases|commands|functions)$/
/** Variables that the shell fills with text from the line. */
const TEXT_VARIABLE = /^(_|REPLY|MAPFILE|OPTARG|BASH_\w+|FUNCNAME|OLDPWD|PWD|DIRSTACK)$/
const COUNTERS = /^(wc -[lcwm]|date \+%s\w*|seq( -?\d+)+|nproc|grep -c .*)$/s

const isNumber = ({ text, parts }: Word): boolean => {
  const part = parts?.length === 1 ? parts[0] : undefined
  const command = part?.type === "CommandExpansion" ? lastCommand(part.script) : undefined
  const isCount = command !== undefined && COUNTERS.test(asWritten(command))
  return isCount || part?.type === "ArithmeticExpansion" || /^(-?\d*|\$[?#$!]|\{\d+\.\.\d+\})$/.test(text)
}

/** Whether the shell may make a command of it. Files with one extension, such as `*.ts`, are taken for data. */
const mayBeCommand = ({ text, count }: Arg, { isGuess }: Place): boolean => {
  if (count === "many") return !isGuess && /\0[^/.]*$/.test(text)
  return count === "any" || (/\s/.test(text) ? text : baseName(text)).includes(UNKNOWN)
}

const from = (folder: string, path: string): string => (/^[/~]/.test(path) ? path : `${folder}/${path}`)

/** Reads a line down to the commands and files that it reaches. `cwd` is where the shell is. */
export const everyReading = (line: string, cwd = "."): Readings => {
  const commands: Array<ReadonlyArray<Arg>> = [[one(line)]]
  const redirections: Array<Redirection> = []
  /** A `cd` may fail or be in a subshell, so the shell may be in any of these. */
  let folders: ReadonlyArray<string> = [cwd]
  /** A line that sets a variable to text can't also be trusted to use it as a number or a known folder. */
  const [set, used] = [new Set<string>(), new Set<string>()]
  let doubt: string | undefined
  let left = BUDGET

  const cannotTell = (why: string, { isGuess }: Place): void => {
    if (!isGuess) doubt ??= why
  }
  const afford = (cost: number, { depth }: Place): boolean => {
    left -= cost
    if (left < 0 || depth > MAX_DEPTH) doubt ??= "what so involved a line does"
    return left >= 0 && depth <= MAX_DEPTH
  }
  const redirect = (to: Redirection, { isGuess }: Place): void => {
    if (!isGuess) redirections.push(to)
  }

  /** Arithmetic evaluates a variable's text, and with it any `$(…)` in a subscript there. */
  const calculate = (text: string, place: Place): void => {
    const plain = text.replace(/\$\{#\w+(\[[@*]\])?\}|\$\(\(/g, "0")
    const names = plain.match(/[A-Za-z_]\w*/g) ?? []
    if (/`|\$\(|\$\{?[\d@*!]/.test(plain) || names.some((name) => TEXT_VARIABLE.test(name)))
      cannotTell(`what the arithmetic on \`${text}\` evaluates`, place)
    for (const variable of names) act({ type: "use", variable }, place)
  }

  const act = (action: Action, place: Place): void => {
    const below = { ...place, depth: place.depth + 1 }
    switch (action.type) {
      case "run":
        return run(action.args, below)
      case "script":
        if (action.text.includes(UNKNOWN)) return void (doubt ??= "what text the shell is given")
        if (afford(action.text.length, below)) visit(parse(action.text), { ...below, input: undefined })
        return
      case "mayRun":
        for (const [at, arg] of action.args.entries()) {
          if (!afford((action.args.length - at) * WORD_COST, place)) return
          const rest = action.args.slice(at)
          if (mayBeCommand(arg, place)) doubt ??= "whether a program that it doesn't know runs a computed argument"
          else if (arg.text.includes(UNKNOWN) && arg.count === "many") commands.push(rest)
          else if ((isShell(arg) || isOutlet(arg)) && (place.input !== undefined || rest.length > 1)) run(rest, below)
          else if (/[\s$`]/.test(arg.text))
            act({ type: "script", text: arg.text.replace(/^[-\w.]+=/, "") }, { ...below, isGuess: true })
          else commands.push(rest)
        }
        return
      case "move": {
        if (place.isGuess) return
        const isLost = folders.length > MAX_FOLDERS || (place.repeats && !/^[/~]/.test(action.path))
        folders = [...new Set([...folders, ...folders.map((folder) => (isLost ? UNKNOWN : from(folder, action.path)))])]
        return
      }
      case "write":
        return redirect({ path: action.path, writes: true }, place)
      case "set":
        if (CODE_VARIABLE.test(action.variable)) cannotTell(`what the shell does with ${action.variable}`, place)
        return void (place.isGuess || set.add(action.variable))
      case "use":
        return void (place.isGuess || used.add(action.variable))
      case "doubt":
        return cannotTell(action.why, place)
    }
  }

  const run = (words: ReadonlyArray<Arg>, place: Place): void => {
    const [name, ...args] = words
    if (name === undefined || !afford(words.length * WORD_COST, place)) return
    // In text that may be prose, a star is more likely a bullet than a program.
    if (name.count === "many" && place.isGuess) return
    if (name.count !== "one" || baseName(name.text).includes(UNKNOWN))
      return void (doubt ??= "which program a computed name stands for")
    commands.push(words)
    if (name.text === "let") for (const { text } of args) calculate(text.replaceAll(UNKNOWN, "`"), place)
    const repeats = place.repeats || name.text === "trap"
    for (const action of actionsOf(name.text, args, place.input)) act(action, { ...place, repeats })
  }

  const readCommand = (command: Command, place: Place): void => {
    commands.push([one(asWritten(command))])
    const words = command.name === undefined ? [] : [command.name, ...command.args]
    run(words.map(expand), { ...place, input: inputOf(command.redirects) ?? place.input })
  }

  /** What a node does itself, apart from the nodes in it. */
  const read = (node: SyntaxNode, place: Place): void => {
    switch (node.type) {
      case "Script":
        if (node.errors?.length) cannotTell("what a line with a syntax error does", place)
        return
      case "Command":
        return readCommand(node, place)
      case "Redirect":
        return redirectionsOf(node).forEach((to) => redirect(to, place))
      case "Word": {
        const variable = folderVariable(node.text)
        if (variable !== undefined) act({ type: "use", variable }, place)
        // Many builtins evaluate such a subscript, however it was quoted.
        if (/\w\[[^\]\s]*(\$\(|`)/.test(expand(node).text)) cannotTell("what a subscript runs", place)
        return
      }
      case "Assignment":
        if (node.index !== undefined) calculate(node.index.text, place)
        if (node.value.type !== "Word" || !isNumber(node.value) || /^(HOME|PWD|CDPATH)$/.test(node.name))
          act({ type: "set", variable: node.name }, place)
        return
      case "For":
      case "Select":
        if (!node.wordlist?.every(isNumber)) act({ type: "set", variable: node.name.value }, place)
        return
      case "ArithmeticWord":
        return calculate(node.value, place)
      case "ArithmeticCommandExpansion":
        return calculate(node.text, place)
      case "TestBinary":
        if (/^-(eq|ne|[lg][te])$/.test(node.operator))
          for (const side of [node.left, node.right]) if (!isNumber(side)) calculate(side.text, place)
        return
      case "TestUnary":
        return node.operator === "-v" ? calculate(node.operand.text.replace(/^\w+/, ""), place) : undefined
      case "Slice":
        return calculate(`${node.offset.text} ${node.length?.text ?? ""}`, place)
      case "ParameterExpansion": {
        const { prefix, index, operation, parameter } = node
        const isKeys = index !== undefined && /^[@*]$/.test(index.text)
        if (index !== undefined) calculate(index.text, place)
        if (operation?.type === "Default" && operation.operator.endsWith("="))
          act({ type: "set", variable: parameter }, place)
        if ((prefix === "!" && !isKeys) || operation?.type === "Unknown" || /@P\}$/.test(node.text))
          cannotTell(`what \`${node.text}\` evaluates`, place)
        return
      }
      // In zsh, what looks like one can run a command for each file.
      case "ExtendedGlob":
        return cannotTell(`what \`${node.text}\` evaluates`, place)
    }
  }

  const visit = (node: SyntaxNode, place: Place): void => {
    if (!afford(1, place)) return
    read(node, place)
    const isLoop = /^(For|ArithmeticFor|While|Select|Function)$/.test(node.type)
    const isApart = node.type === "Subshell" || node.type === "CommandExpansion"
    const inner = { ...place, repeats: !isApart && (place.repeats || isLoop), depth: place.depth + 1 }
    forEachChild(node, (child) => {
      const isPiped = node.type === "Pipeline" && child !== node.commands[0]
      visit(child, isPiped ? { ...inner, input: UNKNOWN } : inner)
    })
  }

  act({ type: "script", text: line }, { input: undefined, repeats: false, isGuess: false, depth: 0 })
  const changed = [...used].find((name) => set.has(name))
  if (changed !== undefined) doubt ??= `what $${changed} holds where it is used`
  return {
    commands,
    doubt,
    redirections: redirections.flatMap((to) =>
      [...new Set(folders.map((folder) => from(folder, to.path)))].map((path) => ({ ...to, path })),
    ),
  }
}
