import { SettingsError } from "@muster/contracts"
import { Either, Option, Predicate, Schema } from "effect"
import { didYouMean, isOneSlip, nearest } from "../nearest.ts"
import { FIXED_KEYS, locate, MAIN_AGENTS, type SettingKey } from "./keys.ts"

export const CONFIG_VERSION = 1

/** More mistakes than this are a wrong file, not slips. */
const MOST_SAID = 20

export interface SettingsLevel {
  /** By dotted name. A null means the default, so it is left out. */
  readonly values: ReadonlyMap<string, unknown>
  /** One for each key that was ignored. */
  readonly warnings: ReadonlyArray<string>
}

const parseJson = Schema.decodeUnknownOption(Schema.parseJson())

const refuse = (message: string): Either.Either<never, SettingsError> => Either.left(new SettingsError({ message }))

/** For a URL, also one whose password isn't escaped, and for PostgreSQL's `password=` form. */
export const withoutPassword = (text: string): string =>
  text.replace(/(:\/\/[^:@]*:).*@/s, "$1***@").replace(/(password=)[^&]*/gi, "$1***")

const quoted = (value: unknown): string => {
  const text = withoutPassword(JSON.stringify(value) ?? String(value))
  return text.length > 80 ? `${text.slice(0, 80)}…` : text
}

/** The setting that an unknown one nearly is: misspelled, cut short, or in the wrong section. */
const nearMiss = (name: string): string | undefined => {
  const { path, siblings } = locate(name)
  const [section, last = ""] = [path.slice(0, -1), path.at(-1)]
  const near =
    siblings.find((known) => known.startsWith(`${last}_`)) ??
    nearest(last, section.length > 0 ? siblings : [...siblings, "version"])
  if (near !== undefined) return near === last ? undefined : [...section, near].join(".")
  return FIXED_KEYS.find((known) => known.name === last || known.name.endsWith(`.${name}`))?.name
}

/** A name of the user's that is one slip of the finger from a built-in one, such as in `commands.NAME`. */
const isSlip = (name: string): boolean => {
  const names = FIXED_KEYS.map((known) => known.name)
  return !names.includes(name) && names.some((known) => isOneSlip(name, known))
}

/** `where` is said after the key, such as ` in config.json`. */
export const findKey = (name: string, where: string = ""): Either.Either<SettingKey, SettingsError> => {
  const { key, path, children, siblings } = locate(name)
  if (key !== undefined && !isSlip(name)) return Either.right(key)
  const match = nearMiss(name)
  const hint = match === undefined ? "" : ` Did you mean "${match}"?`
  const [section, inside] = children.length > 0 ? [path, children] : [path.slice(0, -1), siblings]
  const allowed = inside.map((known) => [...section, known].join("."))
  return refuse(`Unknown setting ${quoted(name)}${where}.${hint} Allowed: ${allowed.join(", ")}.`)
}

const check = (key: SettingKey, value: unknown, where: string): Either.Either<unknown, SettingsError> => {
  // Any name may be a host's agent, so only a slip from a built-in one can be refused here.
  const meant =
    key.name === "defaults.agent_type" && MAIN_AGENTS.find((name) => name !== value && isOneSlip(String(value), name))
  if (meant) return refuse(`${key.name}${where} names no agent: ${quoted(value)}. Did you mean "${meant}"?`)
  if (value === null || key.accepts(value)) return Either.right(value)
  const isQuoted = Predicate.isString(value) && Option.exists(parseJson(value), key.accepts)
  const hint = isQuoted ? " Leave out the quotes." : Predicate.isString(value) ? didYouMean(value, key.choices) : ""
  return refuse(`${key.name}${where} must be ${key.allowed}, not ${quoted(value)}.${hint}`)
}

/** A value as it is typed in a variable or on the command line: plain text, or else JSON. `null` clears. */
export const parseValue = (
  key: SettingKey,
  text: string,
  where: string = "",
): Either.Either<unknown, SettingsError> => {
  const typed = text.trim()
  if (typed !== "null" && key.accepts(typed)) return Either.right(typed)
  const json = parseJson(/^(true|false)$/i.test(typed) ? typed.toLowerCase() : typed)
  return check(
    key,
    Option.getOrElse(json, () => typed),
    where,
  )
}

/** The entries of a config object by dotted name, not yet checked. */
export const flatten = (config: object, prefix: string = ""): ReadonlyArray<readonly [string, unknown]> =>
  Object.entries(config).flatMap(([last, value]): ReadonlyArray<readonly [string, unknown]> => {
    const name = prefix + last
    const isSection = locate(name).children.length > 0
    if (value === undefined || (isSection && value === null)) return []
    return isSection && Predicate.isRecord(value) ? flatten(value, `${name}.`) : [[name, value]]
  })

/**
 * Fails with every wrong value and misspelled key, one a line. A key that is like no known one is only a warning, since
 * a later release may have written it.
 */
export const checkEntries = (
  entries: Iterable<readonly [string, unknown]>,
  where: string,
): Either.Either<SettingsLevel, SettingsError> => {
  const values = new Map<string, unknown>()
  const problems: Array<string> = []
  const warnings: Array<string> = []
  for (const [name, value] of entries) {
    const { key, children } = locate(name)
    if (name === "version") {
      if (value !== null && value !== CONFIG_VERSION) {
        problems.push(`version${where} must be ${CONFIG_VERSION}, not ${quoted(value)}.`)
      }
    } else if (children.length > 0) {
      problems.push(`${name}${where} must be an object with ${children.join(", ")}, not ${quoted(value)}.`)
    } else if (key === undefined && nearMiss(name) === undefined) {
      warnings.push(`Unknown setting ${quoted(name)}${where} is ignored.`)
    } else {
      const checked = Either.flatMap(findKey(name, where), (key) => check(key, value, where))
      if (Either.isLeft(checked)) problems.push(checked.left.message)
      else if (value !== null) values.set(name, value)
    }
  }
  return problems.length === 0
    ? Either.right({ values, warnings: warnings.slice(0, MOST_SAID) })
    : refuse(problems.slice(0, MOST_SAID).join("\n"))
}

/** The entries of a config file. An empty file has none. */
export const parseEntries = (
  text: string,
  path: string,
): Either.Either<ReadonlyArray<readonly [string, unknown]>, SettingsError> =>
  Either.try({
    try: (): unknown => JSON.parse(text.trim() === "" ? "{}" : text),
    catch: (cause) =>
      new SettingsError({
        message:
          `${path} is not valid JSON (${String(cause)
            .replace(/^SyntaxError: /, "")
            .replace(/\s+/g, " ")}). ` +
          "It must be saved as UTF-8, with straight double quotes and no comments or trailing commas.",
      }),
  }).pipe(
    Either.flatMap((json) =>
      Predicate.isRecord(json)
        ? Either.right(flatten(json))
        : refuse(`${path} must hold one JSON object, not ${quoted(json)}.`),
    ),
  )
