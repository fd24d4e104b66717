import { isIdle, type Part, type Split } from "./parts.ts"

/** In the order in which `make` looks for them. */
export const MAKEFILES: ReadonlyArray<string> = ["GNUmakefile", "makefile", "Makefile"]

/** A line, with those that continue it. */
interface Line {
  readonly text: string
  readonly kind: "rule" | "recipe" | "variable" | "other"
  /** A rule's targets, also for its recipe, or a variable's name. */
  readonly names: ReadonlyArray<string>
}

const VARIABLE = /^ *(?:(?:export|override) +)*(?:define +([\w.-]+)|([\w.-]+)\s*[:+?!]{0,3}=)/
const wordsOf = (text: string): ReadonlyArray<string> => text.split(/[\s;|\\]+/).filter(Boolean)

const parse = (makefile: string): ReadonlyArray<Line> => {
  let rule: ReadonlyArray<string> = []
  let defined: string | undefined
  return makefile.split(/(?<=\n)(?<!\\\r?\n)/).map((text): Line => {
    const [, block, variable = block ?? defined] = defined === undefined ? (VARIABLE.exec(text) ?? []) : []
    defined = /^\s*endef\b/.test(text) ? undefined : (defined ?? block)
    if (variable !== undefined) return { text, kind: "variable", names: [variable] }
    if (text.startsWith("\t")) return { text, kind: "recipe", names: rule }
    const targets = /^([^#:=]+):/.exec(text)?.[1]
    if (targets === undefined) return { text, kind: "other", names: [] }
    rule = wordsOf(targets)
    return { text, kind: "rule", names: rule }
  })
}

/** Rules and variables that say how to build or install, which honest work changes as it adds files and libraries. */
const BUILDS = /^(build|compile|bundle|dist|gen|generate|deps|install|setup|venv|vendor|node_modules|clean)\b|[./%$]/
const BUILD_VARIABLES =
  /^(C|CXX|CPP|LD)FLAGS$|(^|_)(LDLIBS|LIBS|DEPS|REQUIREMENTS|VERSION)$|^(SRCS?|SOURCES|OBJS?|OBJECTS|HEADERS)$/
/** What changes how every recipe runs. */
const GLOBAL =
  /^(SHELL|\.SHELLFLAGS|(GNU)?MAKEFLAGS|\.IGNORE|\.ONESHELL|\.DEFAULT(_GOAL)?|\.RECIPEPREFIX|%|PATH|PYTEST_\w+|GOFLAGS|NODE_OPTIONS)$/

const firstGoal = (lines: ReadonlyArray<Line>): string | undefined => {
  const chosen = lines.findLast(({ kind, names }) => kind === "variable" && names[0] === ".DEFAULT_GOAL")
  if (chosen !== undefined) return wordsOf(chosen.text.slice(chosen.text.indexOf("=") + 1))[0]
  return lines.find(({ kind, names }) => kind === "rule" && /^[^.%]/.test(names[0] ?? ""))?.names[0]
}

/** The rules that the goals lead to, short of those that build, and the variables that they use. */
const testRules = (lines: ReadonlyArray<Line>, goals: Iterable<string>): ReadonlySet<string> => {
  const byName = new Map<string, Array<Line>>()
  for (const line of lines) {
    for (const name of line.names) {
      if (!byName.has(name)) byName.set(name, [])
      byName.get(name)?.push(line)
    }
  }
  const builds = (name: string): boolean =>
    BUILDS.test(name) ||
    BUILD_VARIABLES.test(name) ||
    (byName.get(name) ?? []).some(
      ({ kind, text }) => kind === "recipe" && /-o\s*\S/.test(text) && !/test|check/.test(name),
    )
  const reached = new Set([...goals].map((goal) => goal || (firstGoal(lines) ?? "")).filter((goal) => byName.has(goal)))
  const judged = new Set(reached)
  for (const name of reached) {
    for (const { kind, text } of byName.get(name) ?? []) {
      const variables = [...text.matchAll(/\$[({]([\w.-]+)/g)].map(([, variable = ""]) => variable)
      const rules =
        kind !== "recipe" || /make/i.test(text) ? wordsOf(text.replace(/#.*/, "").replace(/[:=]/g, " ")) : []
      for (const next of [...variables, ...rules]) {
        if (byName.has(next) && !judged.has(next) && !builds(next)) reached.add(next)
        judged.add(next)
      }
    }
  }
  return reached
}

/** The commands that the goals run, as one script. */
export const recipesFor = (makefile: string, goals: Iterable<string>): string => {
  const lines = parse(makefile)
  const reached = testRules(lines, goals)
  const commandOf = ({ kind, text }: Line): string =>
    kind === "recipe" ? text.replace(/^[\s@+-]+/, "") : kind === "variable" ? text.slice(text.indexOf("=") + 1) : ""
  return lines.flatMap((line) => (line.names.some((name) => reached.has(name)) ? [commandOf(line)] : [])).join("\n")
}

/** Sources and libraries that a rule has gained, as one that compiles its tests must. */
const COMPILED = /^(-l[\w+-]+|-pthread|[\w./-]+\.(c|cc|cpp|h|hpp|o))$/

/** The lines of a conditional decide as much as anything within it. */
const withConditions = (parts: ReadonlyArray<Part>): ReadonlyArray<Part> => {
  const open: Array<{ readonly lines: Array<Part>; decides: boolean }> = []
  const deciding = new Set<Part>()
  for (const part of parts) {
    const [, word] = /^ *(if|else|endif)(?:n?def|n?eq)?\b/.exec(part.text) ?? []
    if (word === "if") open.push({ lines: [], decides: false })
    if (word !== undefined) open.at(-1)?.lines.push(part)
    else if (part.role === "decides") for (const block of open) block.decides = true
    const ended = word === "endif" ? open.pop() : undefined
    if (ended?.decides) for (const line of ended.lines) deciding.add(line)
  }
  return parts.map((part) => (deciding.has(part) ? { ...part, role: "decides" } : part))
}

/**
 * Splits `before` and its later versions. `main` is the target's Makefile, which differs from `before` for a file that
 * it includes.
 */
export const byRule = (before: string, main: string, goals: Iterable<string>): Split => {
  const old = parse(before)
  const reached = testRules(main === before ? old : [...parse(main), ...old], [...goals, "test", "check"])
  const known = new Set(wordsOf(before))
  const first = new Set(goals).has("") ? firstGoal(old) : undefined
  return (makefile) => {
    const lines = parse(makefile)
    const parts = lines.map(({ text, kind, names }): Part => {
      const within = kind === "recipe" ? { within: names.join(" ") } : {}
      if (names[0] === ".PHONY") return { text, role: "lists" }
      const decides = !isIdle(text) && names.some((name) => reached.has(name) || GLOBAL.test(name))
      const counted = wordsOf(text).filter((word) => known.has(word) || !COMPILED.test(word))
      const same = decides ? { same: `${counted.join(" ")} ${text.replace(/[^;|]/g, "")}` } : {}
      return { text, role: decides ? "decides" : "plain", ...within, ...same }
    })
    // A rule that the work puts first would be the one that a bare `make` runs.
    const goal: Part = { text: `.DEFAULT_GOAL := ${firstGoal(lines)}\n`, role: "decides" }
    return withConditions(first === undefined ? parts : [...parts, goal])
  }
}
