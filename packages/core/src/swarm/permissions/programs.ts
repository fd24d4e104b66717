import { ANY, type Arg, baseName, isKnown, one, programOf, UNKNOWN } from "./words.ts"

type Args = ReadonlyArray<Arg>

/** What a command does with its arguments, as far as deny rules care. */
export type Action =
  /** Runs them as a command, or as a command line. */
  | { readonly type: "run"; readonly args: Args }
  | { readonly type: "script"; readonly text: string }
  /** May do either: muster doesn't know the program. */
  | { readonly type: "mayRun"; readonly args: Args }
  | { readonly type: "move" | "write"; readonly path: string }
  | { readonly type: "set" | "use"; readonly variable: string }
  | { readonly type: "doubt"; readonly why: string }

const setOf = (names: string): ReadonlySet<string> => new Set(names.split(" "))
const doubt = (why: string): ReadonlyArray<Action> => [{ type: "doubt", why }]
const isOption = ({ text }: Arg): boolean => text.startsWith("-")
const has = (args: Args, pattern: RegExp): boolean => args.some(({ text }) => pattern.test(text))

/** Programs whose arguments are data. Any program that this file doesn't name may run its arguments. */
const PLAIN = setOf(
  ": apt apt-get awk aws basename black brew cargo cat cc chmod chown clang cmp comm cp curl cut date df diff dirname " +
    "du echo egrep eslint exit expr fd file g++ gcc gh go gofmt grep gsutil gzip head helm javac jest jq kill less ln " +
    "ls lsof make man mkdir mktemp mv mypy mysql nl node paste perl pgrep php pip pip3 popd prettier ps psql pytest " +
    "python python3 readlink realpath return rg rm rmdir rspec rubocop ruby ruff rustc sed seq set sha256sum " +
    "shellcheck shift sleep sort sqlite3 stat tail tar terraform touch tr tree tsc type uniq unzip vite vitest wait " +
    "wc wget whereis which yq zip",
)
/** Programs whose arguments are data, unless one of them is this. */
const PLAIN_UNLESS: ReadonlyMap<string, RegExp> = new Map([
  ["git", /^(foreach|run|filter-branch|difftool|rebase|-c)$/],
  ...["docker", "kubectl", "podman"].map((name) => [name, /^(run|exec)$/] as const),
])
/** Programs that run the command that follows their options. */
const WRAPPERS = setOf(
  "builtin bunx busybox caffeinate chrt command doas env exec flock ionice nice nocorrect noglob nohup npx setsid " +
    "stdbuf strace sudo taskset time timeout uvx",
)
/** Package managers, and the subcommands that make them wrappers. `npm run` takes a script's name instead. */
const RUNNERS: ReadonlyMap<string, RegExp> = new Map([
  ...["bundle", "npm", "pnpm", "yarn"].map((name) => [name, /^(dlx|exec|x)$/] as const),
  ...["pipenv", "poetry", "uv"].map((name) => [name, /^run$/] as const),
])
const SHELLS = setOf("ash bash dash ksh mksh rbash sh zsh")
/** These give names another meaning, or run text in a way that muster doesn't follow. */
const OPAQUE = setOf(
  "alias at batch bind chroot compgen complete csh emulate enable fc fish newgrp nsenter parallel runuser script sg " +
    "su tcsh unshare",
)
/** So do these, given such an option. */
const OPAQUE_OPTIONS: ReadonlyMap<string, RegExp> = new Map([
  ["env", / (-[iv0]*[S\0]|--[s\0])/],
  ["git", / (-c |--config-env[= ])alias\./i],
  ["hash", / -\w*p|[=\0]/],
  ...["doas", "sudo"].map((name) => [name, / (-\w*[si]\b|--shell|--login)/] as const),
])
const DECLARERS = setOf("declare export local readonly typeset")
const READERS = setOf("getopts mapfile read readarray unset")

export const isShell = ({ text }: Arg): boolean => SHELLS.has(programOf(text))

/** Whatever starts one of these, its input decides what is run, or its arguments what is written. */
export const isOutlet = ({ text }: Arg): boolean => /^(xargs|tee)$/.test(programOf(text))

/** Options that can't take the next word as their value. */
const COMPLETE_OPTION = /^(--$|--[\w-]+=|--no-|--(yes|null|frozen)$|-0\w*$|-[a-zA-Z][^a-zA-Z])/

/** Each place where the wrapped command may start: a word after an option may be its value, or the command. */
const wrapped = (args: Args, operands = 0): ReadonlyArray<Action> => {
  const actions: Array<Action> = []
  let mayBeValue = false
  for (const [at, arg] of args.entries()) {
    const variable = /^([^-=\0][^=\0]*)=/.exec(arg.text)?.[1]
    if (arg.count !== "one") return [...actions, { type: "run", args: args.slice(at) }]
    if (/^(-c|--call|--command)$/.test(arg.text)) actions.push({ type: "script", text: args[at + 1]?.text ?? "" })
    if (/^(-\w*[CD]|--chdir|--dir)/.test(arg.text)) actions.push({ type: "move", path: UNKNOWN })
    if (variable !== undefined) actions.push({ type: "set", variable })
    else if (!isOption(arg)) {
      if (!/^[\d.]+[smhd]?$/.test(arg.text)) actions.push({ type: "run", args: args.slice(at) })
      if (!mayBeValue && !/^\d/.test(arg.text) && operands-- === 0) break
    }
    mayBeValue = isOption(arg) && !COMPLETE_OPTION.test(arg.text)
  }
  return actions
}

const filledIn = (args: Args, mark: string, text: string): Args =>
  args.map((arg) => ({ ...arg, text: arg.text.replaceAll(mark, () => text) }))

/** Its input becomes more arguments, or takes the place of the mark that `-I` names. */
const xargs = (args: Args): ReadonlyArray<Action> => {
  let [at, command] = [0, args]
  for (let arg = args[at]; arg !== undefined && isOption(arg); arg = args[++at]) {
    const [, option, attached] = /^-[0oprtx]*([adEIJLnPRSs]|[eil](?!$)|i)(.*)/s.exec(arg.text) ?? []
    const isFlag = /^(-[0oprtx]+|--|--(null|no-run-if-empty|verbose)|--(max-\w+|delimiter)=.*)$/.test(arg.text)
    const value = attached || (option === undefined || option === "i" ? "{}" : (args[++at]?.text ?? ""))
    const isMark = /[IJi]/.test(option ?? "")
    if ((option === undefined && !isFlag) || args[at]?.count === "any" || (isMark && value.includes(UNKNOWN)))
      return doubt("what `xargs` will run")
    if (isMark) command = filledIn(command, value, UNKNOWN)
  }
  return at < args.length ? [{ type: "run", args: [...command.slice(at), ANY] }] : []
}

const find = (args: Args): ReadonlyArray<Action> => {
  if (args.some(({ text, count }) => count === "any" || (count === "many" && /^-?\0+$/.test(text))))
    return doubt("what find is given")
  const [first, second] = args
  const found = first && !isOption(first) && second && isOption(second) ? `${first.text}${UNKNOWN}` : UNKNOWN
  return args.flatMap(({ text }, at): ReadonlyArray<Action> => {
    if (!/^(-(exec|ok)(dir)?$|(-\w*)?\0)/.test(text)) return []
    const rest = args.slice(at + 1)
    const end = rest.findIndex(({ text }, at) => text === ";" || (text === "+" && rest[at - 1]?.text === "{}"))
    if (end < 0 && !has(rest, /^\0/)) return []
    const run: Action = { type: "run", args: filledIn(end < 0 ? rest : rest.slice(0, end), "{}", found) }
    return text.endsWith("dir") ? [{ type: "move", path: UNKNOWN }, run] : [run]
  })
}

/** A script in a file is beyond the rules, but a device or a computed name can be text from this very line. */
const scriptFile = (args: Args): ReadonlyArray<Action> => {
  const [file] = args
  const isDevice = file !== undefined && /^(stdin|stdout|stderr|\d+)$|\0/.test(baseName(file.text))
  return isDevice || file?.count === "any" ? doubt("what text the shell is given") : [{ type: "mayRun", args }]
}

const shell = (args: Args, input: string | undefined): ReadonlyArray<Action> => {
  let [at, letters] = [0, ""]
  for (let arg = args[at]; arg !== undefined && /^[-+]/.test(arg.text); arg = args[at]) {
    if (/^--(version|help)$/.test(arg.text)) return []
    if (/^--(rcfile|init-file)$/.test(arg.text)) return doubt("what text the shell is given")
    const own = arg.text.startsWith("--") ? "" : arg.text
    letters += own
    at += 1 + own.replace(/[^oO]/g, "").length
    if (/^--?$/.test(arg.text)) break
  }
  const operand = args[at]
  if (!args.slice(0, at).every(isKnown)) return doubt("what options the shell is given")
  if (letters.includes("c")) return [{ type: "script", text: operand?.text ?? "" }]
  if (operand !== undefined && !letters.includes("s")) return scriptFile(args.slice(at))
  return [{ type: "script", text: input ?? UNKNOWN }]
}

/** The shell evaluates a subscript in a variable's name, so a name has to be plain. */
const sets = (names: Args): ReadonlyArray<Action> =>
  names.flatMap(({ text }) => {
    const variable = text.replace(/\+?=.*/s, "")
    return /[\0[]/.test(variable) ? doubt("which variable is meant") : [{ type: "set", variable }]
  })

const after = (args: Args, option: RegExp): Args => args.filter((_, at) => option.test(args[at - 1]?.text ?? ""))

const move = (args: Args): ReadonlyArray<Action> => {
  const to = args.find(({ text }) => !/^-(-|[LPe@n]+)$/.test(text))
  if (to === undefined) return [{ type: "use", variable: "HOME" }, ...move([one("~")])]
  return [
    { type: "use", variable: "CDPATH" },
    { type: "move", path: /^[-+]/.test(to.text) ? UNKNOWN : to.text },
  ]
}

/** What a command does beyond being run. `input` is the text on its standard input, if the line gives it any. */
export const actionsOf = (name: string, args: Args, input: string | undefined): ReadonlyArray<Action> => {
  const program = programOf(name)
  const joined = (words: Args): Action => ({ type: "script", text: words.map(({ text }) => text).join(" ") })
  const operands = args[0]?.text === "--" ? args.slice(1) : args
  const opaque = doubt(`what \`${program}\` will run`)
  switch (program) {
    case "cd":
    case "pushd":
      return move(args)
    case "eval":
      return [joined(operands)]
    case "watch":
      return wrapped(args).map((action) => (action.type === "run" ? joined(action.args) : action))
    case "trap":
      return [joined(operands.slice(0, 1))]
    case ".":
    case "source":
      return scriptFile(operands)
    case "xargs":
      return xargs(args)
    case "find":
      return find(args)
    case "tee":
      return args.flatMap((arg) => (isOption(arg) && isKnown(arg) ? [] : { type: "write", path: arg.text }))
    case "printf":
      return /^(-v|-?\0)/.test(args[0]?.text ?? "") && args.length > 1
        ? sets([one(args[0]?.text.slice(2) ?? ""), ...args.slice(1, 2)])
        : []
    case "[":
    case "test":
      return sets(after(args, /^-v$/))
  }
  if (program === "command" && /^-[vV]$/.test(args[0]?.text ?? "")) return []
  // A wrapper's own options end where its command starts for certain.
  const last = WRAPPERS.has(program) ? wrapped(args).findLast((action) => action.type === "run") : undefined
  const own = args.slice(0, args.length - (last?.args.length ?? 0))
  if (OPAQUE_OPTIONS.get(program)?.test(own.map(({ text }) => ` ${text}`).join(""))) return opaque
  if (OPAQUE.has(program)) return opaque
  if (SHELLS.has(program)) return shell(args, input)
  if (WRAPPERS.has(program)) return wrapped(args, program === "flock" ? 1 : 0)
  // `-i` and `-n` make later assignments evaluate their text.
  if (DECLARERS.has(program)) return has(args, /^-\w*[in]|^\w+\+?=\(/) ? opaque : sets(args)
  if (READERS.has(program))
    return has(args, /^-\w*C/) ? opaque : sets(args.filter((_, at) => args[at - 1]?.text !== "-p"))
  const verb = RUNNERS.get(program)
  if (verb !== undefined) {
    const at = args.findIndex(({ text }, at) => verb.test(text) || (at === 0 && text.includes(UNKNOWN)))
    return at < 0 ? [] : wrapped(args.slice(args[at]?.count === "one" ? at + 1 : at))
  }
  const unless = PLAIN_UNLESS.get(program)
  return PLAIN.has(program) || (unless !== undefined && !has(args, unless)) ? [] : [{ type: "mayRun", args }]
}
