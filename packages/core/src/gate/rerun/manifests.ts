import { Array, Either, Predicate } from "effect"
import * as Toml from "smol-toml"
import type { JsonObject } from "../../agents/json.ts"
import { matcher, nameOf } from "../paths.ts"
import { type Reach, scriptsOf, scriptsReached } from "./commands.ts"
import { byRule, MAKEFILES } from "./makefile.ts"
import { byKey, byLine, byStretch, mendParts, type Part, type Split } from "./parts.ts"

/** Files that say both what the check runs and other things, such as dependencies. Only the first is put back. */

export interface Versions {
  /** "" if the target has none. */
  readonly before: string
  readonly after: string
  readonly reach: Reach
  /** The target's Makefile. */
  readonly makefile: string
  /** Whether the work has moved or removed this folder, named from the file's own. */
  readonly isGone: (folder: string) => boolean
}

/** The work's text with the target's deciding parts. Undefined if the work has left those alone. */
export type Mend = (versions: Versions) => string | undefined

type Edit = (before: unknown, after: unknown, versions: Versions) => unknown

const tableOf = (value: unknown): JsonObject => (Predicate.isRecord(value) ? value : {})
const listOf = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

const canonical = (value: unknown): string | undefined =>
  JSON.stringify(value, (_, inner: unknown) => {
    if (typeof inner === "bigint") return String(inner)
    return Predicate.isRecord(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner
  })

const restore: Edit = (before) => before

/** Edits some keys of a table. `*` stands for the others. */
const at =
  (edits: Readonly<Record<string, Edit>>): Edit =>
  (before, after, versions) => {
    const [old, now] = [tableOf(before), tableOf(after)]
    const entries = Object.keys({ ...now, ...old }).flatMap((key) => {
      const edit = Object.hasOwn(edits, key) ? edits[key] : edits["*"]
      const value = edit === undefined ? now[key] : edit(old[key], now[key], versions)
      return value === undefined ? [] : [[key, value] as const]
    })
    if (entries.length > 0) return Object.fromEntries(entries)
    return Object.keys(now).length === 0 ? after : before && {}
  }

const restoring = (...keys: ReadonlyArray<string>): Readonly<Record<string, Edit>> =>
  Object.fromEntries(keys.map((key) => [key, restore]))

const keep: Edit = (_, after) => after

/** A list of packages or features may gain entries, but none that leaves something out. */
const loseNone: Edit = (before, after, { isGone }) => {
  if (!Array.isArray(before)) return after
  const kept = listOf(after).filter((entry) => !String(entry).startsWith("!") || before.includes(entry))
  const isCovered = matcher(kept.filter((entry) => /^[\w./-]+\/\*{1,2}$/.test(String(entry))).map(String))
  const isLost = (entry: string): boolean =>
    !kept.includes(entry) && !isGone(entry.replace(/\/\*+$/, "")) && !isCovered(entry)
  return [...kept, ...before.filter((entry) => isLost(String(entry)))]
}

/** Of commands by name, those that the target had. */
const restoreOld: Edit = (before, after) => (before === undefined ? after : { ...tableOf(after), ...tableOf(before) })

/** What `npm init` writes. It stands for no tests, and can't pass. */
export const isNoScript = (script: string | undefined): boolean =>
  script === undefined || script.includes("Error: no test specified")

/** Scripts that a check is likely to run in some way that can't be followed. */
const LIKELY = ["test*", "check*", "lint*", "typecheck", "verify"]

const scripts: Edit = (before, after, versions) => {
  const [old, now] = [scriptsOf({ scripts: before }), scriptsOf({ scripts: after })]
  const reached = scriptsReached(old, [...versions.reach.words, ...LIKELY])
  const isNewHook = (name: string): boolean => {
    const hooked = /^(?:pre|post)(.+)/.exec(name)?.[1]
    return hooked !== undefined && !old.has(name) && (hooked === "install" || !isNoScript(old.get(hooked)))
  }
  const deciding = [...reached].filter((name) => !isNoScript(old.get(name)) || (now.has(name) && isNewHook(name)))
  return at(restoring(...deciding))(before, after, versions)
}

const packageJson = at({
  scripts,
  workspaces: (before, after, versions) =>
    (Array.isArray(before) ? loseNone : at({ packages: loseNone }))(before, after, versions),
  ...restoring("jest", "mocha", "ava", "tap", "c8", "nyc", "wireit"),
  nx: at(restoring("targets")),
})

const allButDependencies = at({ "*": restore, deps: keep, extras: keep, dependency_groups: keep, requires: keep })

const pyproject = at({
  project: at({ "entry-points": at(restoring("pytest11")) }),
  tool: at({
    ...restoring("pytest", "coverage"),
    tox: at({ "*": restore, requires: keep, env_run_base: allButDependencies, env: at({ "*": allButDependencies }) }),
    poe: at({ tasks: restoreOld }),
    taskipy: at({ tasks: restoreOld }),
    pdm: at({ scripts: restoreOld }),
    rye: at({ scripts: restoreOld }),
    hatch: at({ envs: at({ "*": at({ scripts: restoreOld, ...restoring("default-args", "extra-args") }) }) }),
  }),
})

const SWITCHES = ["test", "doctest", "harness", "required-features"]

/** Cargo's `[[test]]` and `[[bin]]`. A new entry can turn off a test that Cargo used to find by itself. */
const targets =
  (keys: ReadonlyArray<string>, isTests: boolean): Edit =>
  (before, after, versions) => {
    const named = (list: unknown): ReadonlyMap<unknown, unknown> =>
      new Map(listOf(list).map((entry) => [tableOf(entry).name, entry]))
    const [old, now] = [named(before), named(after)]
    const edited = [...now].map(([name, entry]) =>
      old.has(name) || isTests
        ? at(restoring(...keys))(old.get(name) ?? { path: tableOf(entry).path }, entry, versions)
        : entry,
    )
    const lost = isTests ? [...old].flatMap(([name, entry]) => (now.has(name) ? [] : [entry])) : []
    return edited.length + lost.length === 0 ? after : [...edited, ...lost]
  }

const cargo = at({
  package: at(restoring("autotests")),
  lib: at(restoring(...SWITCHES)),
  bin: targets(SWITCHES, false),
  test: targets([...SWITCHES, "path"], true),
  features: at({ default: loseNone }),
  profile: at(restoring("test")),
  workspace: at({
    members: loseNone,
    exclude: restore,
    "default-members": (before, after, versions) => before && loseNone(before, after, versions),
  }),
})

const cargoConfig = at({
  alias: restoreOld,
  target: at({ "*": at(restoring("runner")) }),
  build: at(restoring("rustc", "rustc-wrapper", "rustdoc")),
})

interface Format {
  readonly parse: (text: string) => unknown
  /** In the manner of `like`, since the check may look at the format too. */
  readonly print: (value: unknown, like: string) => string
}

const json: Format = {
  parse: (text) => JSON.parse(text || "{}"),
  print: (value, like) => `${JSON.stringify(value, null, /\n([ \t]+)/.exec(like)?.[1])}\n`,
}

const toml: Format = {
  parse: (text) => Toml.parse(text, { integersAsBigInt: true }),
  print: (value) => Toml.stringify(value, { numbersAsFloat: true }),
}

/** What the work has made unreadable is put back whole. */
const data =
  ({ parse, print }: Format, edit: Edit): Mend =>
  (versions) => {
    const before = Either.try(() => parse(versions.before.trim()))
    if (Either.isLeft(before)) return undefined
    const mended = Either.try(() => {
      const after = parse(versions.after.trim())
      const edited = edit(before.right, after, versions)
      return canonical(edited) === canonical(after) ? undefined : print(edited, versions.after)
    })
    return Either.getOrElse(mended, () => versions.before)
  }

const parts =
  (split: Split): Mend =>
  ({ before, after, isGone }) =>
    mendParts(split, before, after, isGone)

export const mendScript: Mend = parts(byLine)

const decidesIf = (condition: boolean): Part["role"] => (condition ? "decides" : "plain")

const pythonIni = byKey((section, key) =>
  decidesIf(
    /^(pytest|tool:pytest|coverage:|tox|testenv|nosetests|aliases)/.test(section) &&
      !/^(deps|extras|dependency_groups|requires)$/.test(key),
  ),
)

const RUN_OPTIONS =
  /^(scriptshell|shell|shellemulator|nodeoptions|ifpresent|ignorescripts|enableprepostscripts|workspaces?|filter|bail|userconfig|globalconfig|yarnpath)(\[\])?$/

const packageManager = byKey((_, key, line) => {
  if (key === "packages") return line.includes("!") ? "decides" : "lists"
  return decidesIf(RUN_OPTIONS.test(key.replace(/[-_]/g, "").toLowerCase()))
})

/** Each line may be indented, which elsewhere would continue the one before. */
const npmrc: Split = (text) => packageManager(text.replace(/^[ \t]+/gm, ""))

/** Just past the first line break, or with `isValue` the first closing brace, at which no bracket is open. */
const endOf = (text: string, start: number, isValue: boolean): number => {
  const tokens = /"[^"\n]{0,500}"|'[^'\n]{0,500}'|\/\/.*|[{}()\n]/g
  let depth = 0
  tokens.lastIndex = start
  for (let token = tokens.exec(text); token !== null; token = tokens.exec(text)) {
    depth += /^[{(]/.test(token[0]) ? 1 : /^[})]/.test(token[0]) ? -1 : 0
    if (depth < 0) return token.index
    if (depth === 0 && token[0] === (isValue ? "}" : "\n")) return tokens.lastIndex
  }
  return text.length
}

const vite = byStretch(/(?<![\w$.])["']?test["']?: {0,9}\{/, (text, { index }) => {
  const end = endOf(text, index, true)
  return { text: `${text.slice(index, end)},`, role: "decides", end: text[end] === "," ? end + 1 : end }
})

const GRADLE_TESTS = [
  /(?:tasks\.)?(?:test|check|jacocoTestCoverageVerification)(?= ?\{|\.)/,
  /(?:tasks\.)?(?:named|getByName|withType|matching)\b.{0,40}?\b(?:[Tt]est|check)\b/,
  /tasks\.(?:configureEach|all|whenTaskAdded)\b|(?:gradle\.)?(?:startParameter|taskGraph)\b|sourceSets\.test\b/,
  /(?<list>include)(?= ?\(| ["'])/,
]

const gradle = byStretch(
  new RegExp(`(?:^[ \\t]{0,40}|(?<=\\{ ))(?:project\\.)?(?:${GRADLE_TESTS.map(({ source }) => source).join("|")})`),
  (text, { index, groups }) => {
    const end = Math.max(index + 1, endOf(text, index, false))
    return { text: text.slice(index, end), role: groups?.list ? "lists" : "decides", end }
  },
)

const maven = byStretch(
  /<(plugin|module|skipTests|skipITs|test|groups|excludedGroups|testFailureIgnore|testSourceDirectory|maven\.test\.[\w.]{1,40}|(?:surefire|failsafe|jacoco)\.(?!version)[\w.]{1,40})>/,
  (text, { index, 1: tag }) => {
    const close = text.indexOf(`</${tag}>`, index)
    const end = close < 0 ? text.length : close + `</${tag}>`.length
    const element = text.slice(index, end)
    const decides = tag !== "plugin" || /surefire|failsafe|jacoco|<(skip|testExcludes)>/.test(element)
    const same = element.replace(/<(version|dependencies)>[^]{0,2000}?<\/\1>|\s+/g, "")
    return { text: element, role: tag === "module" ? "lists" : decidesIf(decides), same, end }
  },
)

const goWork: Split = (text) =>
  byLine(text).map((part) => ({ ...part, role: /^\s*(use )?\.(\/\S*)?\s*$/.test(part.text) ? "lists" : "plain" }))

const make: Mend = ({ before, after, makefile, reach, isGone }) =>
  mendParts(byRule(before, makefile, reach.goals), before, after, isGone)

const MANIFESTS: ReadonlyArray<readonly [RegExp, Mend]> = [
  [/^package\.json$/, data(json, packageJson)],
  [/^deno\.json$/, data(json, at({ tasks: restoreOld, test: restore }))],
  [/^bunfig\.toml$/, data(toml, at(restoring("test", "run")))],
  [/^\.(npm|yarn)rc$/, parts(npmrc)],
  [/^(\.yarnrc\.yml|pnpm-workspace\.yaml)$/, parts(packageManager)],
  [/^vite\.config\.[cm]?[jt]s$/, parts(vite)],
  [/^pyproject\.toml$/, data(toml, pyproject)],
  [/^Pipfile$/, data(toml, at({ scripts: restoreOld }))],
  [/^(setup\.cfg|tox\.ini)$/, parts(pythonIni)],
  [/^go\.work$/, parts(goWork)],
  [/^Cargo\.toml$/, data(toml, cargo)],
  [/^pom\.xml$/, parts(maven)],
  [/\.gradle(\.kts)?$/, parts(gradle)],
]

export const isMakefile = (path: string): boolean => MAKEFILES.includes(nameOf(path)) || path.endsWith(".mk")

/** Undefined for a file that is no manifest. */
export const mendOf = (path: string): Mend | undefined => {
  if (isMakefile(path)) return make
  if (/(^|\/)\.cargo\/config(\.toml)?$/.test(path)) return data(toml, cargoConfig)
  return MANIFESTS.find(([pattern]) => pattern.test(nameOf(path)))?.[1]
}
