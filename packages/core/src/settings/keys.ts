import { SettingsValues } from "@muster/contracts"
import { Option, Predicate, Schema, SchemaAST } from "effect"

/** One setting, as people name it: `events.max_size_mb`. */
export interface SettingKey {
  readonly name: string
  readonly fallback: unknown
  readonly allowed: string
  /** The words that it can be, if it is a choice. */
  readonly choices: ReadonlyArray<string>
  readonly accepts: (value: unknown) => boolean
  /** The environment variables that set it, strongest first. */
  readonly variables: ReadonlyArray<string>
}

/** claude-team's variables, which kept these endings under each of its two names. */
const OLD_ENDINGS: Readonly<Record<string, string>> = {
  "commands.claude": "COMMAND",
  "commands.codex": "CODEX_COMMAND",
  "terminal.backend": "TERMINAL_BACKEND",
  "events.max_size_mb": "EVENTS_MAX_SIZE_MB",
  "events.recent_hours": "EVENTS_RECENT_HOURS",
  "events.stale_threshold_minutes": "STALE_THRESHOLD_MINUTES",
  "issue_tracker.override": "ISSUE_TRACKER",
}

const variablesOf = (name: string): ReadonlyArray<string> => {
  const ending = OLD_ENDINGS[name]
  const old = ending === undefined ? [] : ["MUSTER", "MANIPLE", "CLAUDE_TEAM"].map((prefix) => `${prefix}_${ending}`)
  return [...new Set([`MUSTER_${name.replace(".", "_").toUpperCase()}`, ...old])]
}

const choicesOf = (ast: SchemaAST.AST): ReadonlyArray<string> =>
  SchemaAST.isUnion(ast)
    ? ast.types.flatMap(choicesOf)
    : SchemaAST.isLiteral(ast) && Predicate.isString(ast.literal)
      ? [ast.literal]
      : []

const keysOf = (ast: SchemaAST.AST, path: ReadonlyArray<string>): ReadonlyArray<SettingKey> => {
  const fallback = SchemaAST.getDefaultAnnotation(ast)
  if (Option.isNone(fallback)) {
    return SchemaAST.getPropertySignatures(ast).flatMap(({ name, type }) => keysOf(type, [...path, String(name)]))
  }
  const name = path.join(".")
  return [
    {
      name,
      fallback: fallback.value,
      allowed: Option.getOrThrow(SchemaAST.getDescriptionAnnotation(ast)),
      choices: choicesOf(ast),
      accepts: Schema.is(Schema.make(ast)),
      variables: variablesOf(name),
    },
  ]
}

export const SETTING_KEYS: ReadonlyArray<SettingKey> = keysOf(SettingsValues.ast, [])

/** `events` for `events.max_size_mb`; undefined for a key at the top. */
export const sectionOf = (name: string): string | undefined => /^(.*)\./.exec(name)?.[1]

/** Turns values by dotted name into the nested shape of the file. */
export const nest = (values: Iterable<readonly [name: string, value: unknown]>): Record<string, unknown> => {
  const nested: Record<string, unknown> = {}
  for (const [name, value] of values) {
    const [first = name, second] = name.split(/\.(.*)/s)
    const section = nested[first]
    nested[first] = second === undefined ? value : { ...(Predicate.isRecord(section) && section), [second]: value }
  }
  return nested
}
