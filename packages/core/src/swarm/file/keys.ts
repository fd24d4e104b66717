import { Option, Predicate, Record, Schema, SchemaAST } from "effect"
import type { Agent } from "../../agents/Agent.ts"
import { didYouMean } from "../../nearest.ts"
import type { Environment } from "../../system/Host.ts"
import type { Findings } from "./Findings.ts"
import type { KeyPath } from "../../system/yaml/Source.ts"

export interface FileContext {
  readonly findings: Findings
  readonly env: Environment
  readonly agents: ReadonlyArray<Agent>
}

export interface KeyRules {
  /** Names the map in messages: `Instance "lead"`. */
  readonly subject: string
  readonly required: ReadonlyArray<string>
  /** Keys whose values are taken without interpolation. */
  readonly verbatim: ReadonlyArray<string>
}

/** A default that is never closed matches too, or the search would run to the end again from each `${`. */
const VARIABLE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::=([^}]*))?(?:\}|$)/g

const interpolate = (reading: FileContext, value: unknown, path: KeyPath): unknown => {
  if (Array.isArray(value)) return value.map((item, at) => interpolate(reading, item, [...path, at]))
  if (Predicate.isRecord(value)) return Record.map(value, (item, key) => interpolate(reading, item, [...path, key]))
  if (typeof value !== "string") return value
  return value.replace(VARIABLE, (written, name: string | undefined, fallback: string | undefined) => {
    if (name === undefined) return "${"
    if (!written.endsWith("}")) return written.replaceAll("$${", "${")
    const found = Option.getOrElse(Record.get(reading.env, name), () => fallback)
    if (found !== undefined) return found
    const message = `The variable ${name} is not set. Set it, give a default (\${${name}:=value}), or write $${written} to keep the text.`
    reading.findings.add("error", path, message, written)
    return written
  })
}

/** YAML 1.1's words for true and false. A variable's value arrives as text too. */
const SWITCHES: ReadonlyMap<string, boolean> = new Map(
  Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }),
)

/** An empty tool list is more likely a slip than a wish, and the gem refuses it too. */
const NEVER_EMPTY: ReadonlyArray<string> = ["allowed_tools", "tools", "disallowed_tools"]

/** The keys of a map that are known and hold the right kind of value. The others become findings. */
export const readKeys = <A>(
  reading: FileContext,
  schema: Schema.Schema<A>,
  map: unknown,
  path: KeyPath,
  { subject, required, verbatim }: KeyRules,
): A => {
  const { add } = reading.findings
  const decode = Schema.decodeUnknownSync(schema)
  const known = new Map(SchemaAST.getPropertySignatures(schema.ast).map((key) => [String(key.name), key]))
  if (!Predicate.isRecord(map)) {
    add("error", path, `${subject} must be a map with ${required.map((name) => `"${name}"`).join(" and ")}.`)
    return decode({})
  }

  const good: Record<string, unknown> = {}
  for (const [name, written] of Object.entries(map)) {
    const at = [...path, name]
    const key = known.get(name)
    if (key === undefined) {
      add("warning", at, `Unknown key "${name}" is ignored.${didYouMean(name, [...known.keys()])}`)
    } else if (written !== null || NEVER_EMPTY.includes(name)) {
      const fits = Schema.is(Schema.make(key.type))
      const value = verbatim.includes(name) ? written : interpolate(reading, written, at)
      const asSwitch = typeof value === "string" ? SWITCHES.get(value.toLowerCase()) : undefined
      if (asSwitch !== undefined && fits(asSwitch)) good[name] = asSwitch
      else if (fits(value)) good[name] = value
      else add("error", at, `"${name}" must be ${Option.getOrElse(SchemaAST.getTitleAnnotation(key), () => "valid")}.`)
    }
  }
  for (const name of required) {
    if (Predicate.isNullable(map[name])) add("error", path, `${subject} has no "${name}". Add one.`)
  }
  return decode(good)
}
