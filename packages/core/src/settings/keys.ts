import { SettingsValues } from "@muster/contracts"
import { Option, Predicate, Record, Schema, SchemaAST } from "effect"

/** One setting, as people name it: `events.max_size_mb`. In `SETTING_KEYS`, `NAME` stands for a name of the user's. */
export interface SettingKey {
  readonly name: string
  readonly fallback: unknown
  readonly allowed: string
  /** The words that it can be, if it is a choice. */
  readonly choices: ReadonlyArray<string>
  readonly accepts: (value: unknown) => boolean
}

/** The agents that most people have. Their keys are listed while unset, and a slip in one of their names is refused. */
// eslint-disable-next-line muster/agent-names -- claude-team's file has a key for each
export const MAIN_AGENTS: ReadonlyArray<string> = ["claude", "codex"]

/** claude-team's variables, which kept these endings under each of its two names. */
const OLD_ENDINGS: Readonly<Record<string, string>> = {
  /* eslint-disable muster/agent-names -- they are claude-team's names */
  "commands.claude": "COMMAND",
  "commands.codex": "CODEX_COMMAND",
  /* eslint-enable muster/agent-names */
  "terminal.backend": "TERMINAL_BACKEND",
  "events.max_size_mb": "EVENTS_MAX_SIZE_MB",
  "events.recent_hours": "EVENTS_RECENT_HOURS",
  "events.stale_threshold_minutes": "STALE_THRESHOLD_MINUTES",
  "issue_tracker.override": "ISSUE_TRACKER",
}

/** The environment variables that set it, strongest first. */
export const variablesOf = (name: string): ReadonlyArray<string> => {
  const ending = OLD_ENDINGS[name]
  const old = ending === undefined ? [] : ["MUSTER", "MANIPLE", "CLAUDE_TEAM"].map((prefix) => `${prefix}_${ending}`)
  return [...new Set([`MUSTER_${name.replace(/\W/g, "_").toUpperCase()}`, ...old])]
}

const choicesOf = (ast: SchemaAST.AST): ReadonlyArray<string> =>
  SchemaAST.isUnion(ast)
    ? ast.types.flatMap(choicesOf)
    : SchemaAST.isLiteral(ast) && Predicate.isString(ast.literal)
      ? [ast.literal]
      : []

const FREE = "NAME"

const keysOf = (ast: SchemaAST.AST, path: ReadonlyArray<string>): ReadonlyArray<SettingKey> => {
  const fallback = SchemaAST.getDefaultAnnotation(ast)
  if (Option.isNone(fallback) && SchemaAST.isTypeLiteral(ast)) {
    return [
      ...ast.propertySignatures.flatMap(({ name, type }) => keysOf(type, [...path, String(name)])),
      ...ast.indexSignatures.flatMap(({ type }) => keysOf(type, [...path, FREE])),
    ]
  }
  const allowed = Option.getOrThrow(SchemaAST.getDescriptionAnnotation(ast))
  return [
    {
      name: path.join("."),
      fallback: Option.getOrThrow(fallback),
      allowed,
      choices: choicesOf(ast),
      accepts: (value) => Schema.is(Schema.make(ast), { onExcessProperty: "error" })(value),
    },
  ]
}

export const SETTING_KEYS: ReadonlyArray<SettingKey> = keysOf(SettingsValues.ast, []).flatMap((key) =>
  /^(commands|homes)\./.test(key.name)
    ? [...MAIN_AGENTS, FREE].map((agent) => ({ ...key, name: key.name.replace(FREE, agent) }))
    : [key],
)

/** Those that exist whatever the user names. */
export const FIXED_KEYS: ReadonlyArray<SettingKey> = SETTING_KEYS.filter(({ name }) => !name.includes(FREE))

const CHILDREN = new Map<string, Set<string>>()
for (const { name } of SETTING_KEYS) {
  name.split(".").forEach((part, at, parts) => {
    const section = parts
      .slice(0, at)
      .map((name) => `${name}.`)
      .join("")
    CHILDREN.set(section, (CHILDREN.get(section) ?? new Set()).add(part))
  })
}

/** The keys and sections directly inside a section, which is given as in `SETTING_KEYS`. */
const childrenOf = (section: ReadonlyArray<string>): ReadonlyArray<string> => [
  ...(CHILDREN.get(section.map((part) => `${part}.`).join("")) ?? []),
]

/** Where a dotted name leads. With neither `key` nor `children`, the last part of its path is unknown. */
export interface Place {
  /** The way through the file. A name that ends it keeps its dots, as a model's has some. */
  readonly path: ReadonlyArray<string>
  readonly key: SettingKey | undefined
  /** What it holds, if it is a section. */
  readonly children: ReadonlyArray<string>
  /** What the section that it is in holds. */
  readonly siblings: ReadonlyArray<string>
}

export const locate = (name: string): Place => {
  const parts = name.split(".")
  const walk = (section: ReadonlyArray<string>): Place => {
    const siblings = childrenOf(section)
    const inside = (part: string): ReadonlyArray<string> => [
      ...section,
      part === "" || siblings.includes(part) ? part : FREE,
    ]
    const [first = "", ...more] = parts.slice(section.length)
    if (more.length > 0 && childrenOf(inside(first)).length > 0) return walk(inside(first))
    const last = [first, ...more].join(".")
    const key = SETTING_KEYS.find((known) => known.name === inside(last).join("."))
    return {
      path: [...parts.slice(0, section.length), last],
      key: key && { ...key, name },
      children: childrenOf(inside(last)),
      siblings,
    }
  }
  return walk([])
}

/** The settings with a name of the user's that these variables are for: `MUSTER_HOMES_MY_AGENT` is `homes.my-agent`. */
export const namesInVariables = (variables: ReadonlyArray<string>): ReadonlyArray<string> =>
  SETTING_KEYS.filter(({ name }) => name.includes(FREE)).flatMap(({ name }) => {
    const pattern = new RegExp(`^${variablesOf(name)[0]?.replace(FREE, "(\\w+)")}$`)
    const found = variables.flatMap((variable) => pattern.exec(variable)?.[1] ?? [])
    return found.map((free) => name.replace(FREE, free.toLowerCase().replaceAll("_", "-")))
  })

const put = (into: unknown, [first, ...rest]: ReadonlyArray<string>, value: unknown): unknown => {
  if (first === undefined) return value
  const section = Predicate.isRecord(into) ? into : {}
  return { ...section, [first]: put(section[first], rest, value) }
}

/** Turns values by dotted name into the nested shape of the file. */
export const nest = (values: Iterable<readonly [name: string, value: unknown]>): unknown =>
  [...values].reduce<unknown>((nested, [name, value]) => put(nested, locate(name).path, value), {})

/** Fills in what a nested value lacks, such as the other keys of a section that the user has named. */
export const withDefaults = (value: unknown, ast: SchemaAST.AST = SettingsValues.ast): unknown => {
  const fallback = SchemaAST.getDefaultAnnotation(ast)
  if (Option.isSome(fallback) || !SchemaAST.isTypeLiteral(ast)) return value ?? Option.getOrThrow(fallback)
  const given = Predicate.isRecord(value) ? value : {}
  return Object.fromEntries([
    ...ast.propertySignatures.map(({ name, type }) => [name, withDefaults(given[String(name)], type)]),
    ...ast.indexSignatures.flatMap(({ type }) => Object.entries(Record.map(given, (one) => withDefaults(one, type)))),
  ])
}
