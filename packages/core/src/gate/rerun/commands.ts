import { Effect } from "effect"
import { isObject, object, string } from "../../agents/json.ts"
import { parseJson } from "../../system/lines.ts"
import { folderOf, nameOf, resolve } from "../paths.ts"
import { MAKEFILES, recipesFor } from "./makefile.ts"

/** What the check's command leads to, through packages' scripts, Makefiles and shell scripts. It errs towards more. */
export interface Reach {
  /** Every word of every command. */
  readonly words: ReadonlySet<string>
  /** Those words as paths or globs from the repository's top. */
  readonly paths: ReadonlySet<string>
  /** The paths that are run, or that configure a runner, rather than looked at. */
  readonly run: ReadonlySet<string>
  /** What `make` is asked for. "" is the first rule. */
  readonly goals: ReadonlySet<string>
  /** Files that would be run in place of a program or a rule if they were there, as `pytest.py` by `python -m pytest`. */
  readonly shadows: ReadonlySet<string>
}

/** The work may have written the scripts, so all that follows them is bounded. */
const MOST_READS = 60
const MOST_COMMANDS = 5000
const MOST_LOOKUPS = 200
const MOST_WORDS = 200
const MOST_FOLDERS = 8
const LONGEST_SCRIPT = 100_000

/** What may come before a program's name. */
const LEADS =
  /^(\w+=.*|\$\w+|\d+[sm]?|!|\{|\.|if|then|else|elif|do|while|source|exec|env|time|timeout|nice|command|cross-env|xvfb-run|npx|pnpm|yarn|uv|poetry|pipenv|pdm|bundle|coverage|c8|nyc|run|(ba|z|da)?sh|node|tsx|ts-node|bun|deno|zx|python[\d.]*|ruby|perl)$/
const ONLY_PARSES = /^(-n|--check|-m)$/
const RUNNERS = /^(jest|vitest|mocha|ava|playwright|cypress|karma|pytest|tox|nox|rspec|rake|g?make|just)$/
const CONFIG_OPTION = /^(-c|-f|--config|--config-file|--file|--rcfile)$/
const FOLDER_OPTION = /^(cd|pushd|-C|--prefix|--dir|--cwd|--directory|--workspace|-w)$/
const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|turbo|lerna|nx|--run)$/
const ALL_WORKSPACES = /^(-r|-ws?|-F|--recursive|--workspaces?|--filter|workspaces?|turbo|lerna|nx)$/

/** No shell's grammar is needed to find names, and a command inside quotes is found like any other. */
const commandsIn = (script: string): ReadonlyArray<ReadonlyArray<string>> =>
  script
    .slice(0, LONGEST_SCRIPT)
    .replace(/\\\r?\n/g, " ")
    .replace(/(^|\s)#.*/g, "$1")
    .replace(/\$[({](\w+)[)}]/g, (_, name: string) => (name === "MAKE" ? "make" : `$${name}`))
    .replace(/["']/g, "")
    .split(/[;&|\n()`]+/)
    .map((command) => command.split(/\s+/).flatMap((word) => (/^--?[\w-]+=/.test(word) ? word.split("=") : word)))
    .map((words) => words.filter(Boolean).slice(0, MOST_WORDS))
    .filter((words) => words.length > 0)

/** The program, and each one that it runs in its turn: `env A=1 node --import ./setup.js run.js x` runs three. */
const programsOf = (words: ReadonlyArray<string>): ReadonlyArray<string> => {
  const programs: Array<string> = []
  for (const [at, word] of words.entries()) {
    if (ONLY_PARSES.test(word) && words[at - 1] !== "nice") break
    if (word.startsWith("-")) continue
    programs.push(word)
    const isOptionValue = /^(-r|--require|--import|--loader)$/.test(words[at - 1] ?? "")
    if (!LEADS.test(word) && !LEADS.test(nameOf(word)) && !isOptionValue) break
  }
  return programs
}

const following = (option: RegExp, words: ReadonlyArray<string>): ReadonlyArray<string> =>
  words.filter((_, at) => option.test(words[at - 1] ?? ""))

export const scriptsOf = (manifest: unknown): ReadonlyMap<string, string> => {
  const { scripts } = object(manifest)
  return new Map(Object.entries(isObject(scripts) ? scripts : {}).map(([name, text]) => [name, string(text) ?? ""]))
}

export const parseManifest = (text: string = ""): unknown => parseJson(text.trim())

const ALIASES: Readonly<Record<string, string>> = { t: "test", tst: "test", it: "test", cit: "test", ci: "install" }

/** The names of the scripts that these words may run, with their hooks and all that those run. */
export const scriptsReached = (scripts: ReadonlyMap<string, string>, words: Iterable<string>): ReadonlySet<string> => {
  const reached = new Set<string>()
  const globs = new Set<string>()
  const reach = (word: string): void => {
    const name = word.replace(/^(npm|pnpm|yarn):/, "")
    const start = name.slice(0, Math.max(0, name.indexOf("*")))
    if (start !== "" && (globs.has(start) || globs.add(start).size > MOST_WORDS)) return
    const names = start === "" ? [name] : [...scripts.keys()].filter((one) => one.startsWith(start))
    for (const one of Object.hasOwn(ALIASES, name) ? [name, ALIASES[name]] : names)
      for (const hook of ["", "pre", "post"]) reached.add(`${hook}${one}`)
  }
  for (const word of words) reach(word)
  // A set's iterator goes on to what is added meanwhile.
  for (const name of reached)
    commandsIn(scripts.get(name) ?? "")
      .flat()
      .forEach(reach)
  return reached
}

interface Script {
  readonly text: string
  /** Where it may be running. */
  readonly folders: ReadonlyArray<string>
}

/** `workspaces` are the folders to try when a command runs a script of every package. */
export const reachOf = Effect.fnUntraced(function* <E>(
  check: string,
  read: (path: string) => Effect.Effect<string | undefined, E>,
  workspaces: ReadonlyArray<string>,
) {
  const sets = (): Set<string> => new Set()
  const reach = { words: sets(), paths: sets(), run: sets(), goals: sets(), shadows: sets() }
  const [asked, seen] = [sets(), sets()]
  const queue: Array<Script> = [{ text: check, folders: [""] }]
  const enqueue = (text: string | undefined, folders: ReadonlyArray<string>): void => {
    const key = `${folders.join()}\0${text}`
    if (text && !text.includes("\0") && !seen.has(key)) queue.push({ text, folders })
    seen.add(key)
  }
  const textOf = (path: string): Effect.Effect<string | undefined, E> =>
    asked.has(path) || (asked.size < MOST_READS && asked.add(path)) ? read(path) : Effect.succeed(undefined)

  let [commands, lookups] = [0, 0]
  for (const script of queue) {
    let { folders } = script
    for (const words of commandsIn(script.text)) {
      if (++commands > MOST_COMMANDS) break
      const placesOf = (word: string): ReadonlyArray<string> =>
        folders.map((folder) => resolve(folder, word.replace(/^\$\w+\//, "")))
      const entered = following(FOLDER_OPTION, words).flatMap(placesOf)
      folders = [...new Set([...entered, ...folders])].slice(0, MOST_FOLDERS)
      const has = (pattern: RegExp): boolean => words.some((word) => pattern.test(nameOf(word)))
      const programs = programsOf(words).filter((word) => /[./]/.test(word) && !LEADS.test(word))
      const configs = has(RUNNERS) ? following(CONFIG_OPTION, words) : []
      const modules = following(/^-m$/, words).map((name) => name.replaceAll(".", "/"))
      const asFiles = modules.flatMap((name) => [`${name}.py`, `${name}/__main__.py`]).flatMap(placesOf)
      for (const word of words) reach.words.add(word)
      for (const path of words.flatMap(placesOf)) reach.paths.add(path)
      for (const path of [...[...programs, ...configs].flatMap(placesOf), ...asFiles]) reach.run.add(path)
      if (has(/^(pytest|unittest|tox|nox|coverage)$/)) for (const path of asFiles) reach.shadows.add(path)

      for (const path of programs.filter((word) => /^[^.]*$|\.(ba|z)?sh$/.test(nameOf(word))).flatMap(placesOf))
        enqueue(yield* textOf(path), [...new Set([...folders, folderOf(path), ""])])
      if (has(PACKAGE_MANAGERS) && lookups < MOST_LOOKUPS) {
        for (const folder of new Set([...folders, ...(has(ALL_WORKSPACES) ? workspaces : [])])) {
          lookups++
          const scripts = scriptsOf(parseManifest(yield* textOf(resolve(folder, "package.json"))))
          for (const name of scriptsReached(scripts, words)) enqueue(scripts.get(name), [folder])
        }
      }
      if (has(/^g?make$/) && lookups++ < MOST_LOOKUPS) {
        const given = words.slice(words.findIndex((word) => /^g?make$/.test(nameOf(word))) + 1)
        const values = [...configs, ...following(FOLDER_OPTION, words)]
        const named = given.filter((word) => /^[^-\d<>][^=]*$/.test(word) && !values.includes(word))
        const goals = named.length > 0 ? named : [""]
        for (const goal of goals) reach.goals.add(goal)
        for (const path of named.flatMap(placesOf)) reach.shadows.add(path)
        for (const path of (configs.length > 0 ? configs : MAKEFILES).flatMap(placesOf))
          enqueue(recipesFor((yield* textOf(path)) ?? "", goals), configs.length > 0 ? folders : [folderOf(path)])
      }
    }
  }
  const found: Reach = reach
  return found
})
