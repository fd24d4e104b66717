import { SettingsError } from "@muster/contracts"
import { Either, Option, Predicate, Schema } from "effect"
import { didYouMean, nearest } from "../nearest.ts"
import { sectionOf, SETTING_KEYS, type SettingKey } from "./keys.ts"

export const CONFIG_VERSION = 1

/** Values by dotted name. A null means the default, so it is left out. */
export type SettingsLevel = ReadonlyMap<string, unknown>

const NAMES = SETTING_KEYS.map(({ name }) => name)
const SECTIONS = new Set(NAMES.map(sectionOf))
const parseJson = Schema.decodeUnknownOption(Schema.parseJson())

const refuse = (message: string): Either.Either<never, SettingsError> => Either.left(new SettingsError({ message }))

const quoted = (value: unknown): string => {
  const text = JSON.stringify(value) ?? String(value)
  return text.length > 80 ? `${text.slice(0, 80)}…` : text
}

/** Also knows a key that is cut short, one that is spelled well but sits in the wrong section, and a misspelled section. */
const suggestion = (name: string): string | undefined =>
  NAMES.find((known) => known.startsWith(`${name}_`)) ??
  nearest(name, [...NAMES, "version", ...[...SECTIONS].filter(Predicate.isString)]) ??
  NAMES.find((known) => known.split(".").at(-1) === name.split(".").at(-1))

/** `where` is said after the key, such as ` in config.json`. */
export const findKey = (name: string, where: string = ""): Either.Either<SettingKey, SettingsError> => {
  const key = SETTING_KEYS.find((known) => known.name === name)
  if (key !== undefined) return Either.right(key)
  const section = SECTIONS.has(name) ? name : sectionOf(name)
  const siblings = section === undefined ? [] : NAMES.filter((known) => sectionOf(known) === section)
  const match = suggestion(name)
  const hint = match === undefined || match === name ? "" : ` Did you mean "${match}"?`
  const allowed = siblings.length > 0 ? siblings : new Set(NAMES.map((known) => sectionOf(known) ?? known))
  return refuse(`Unknown setting ${quoted(name)}${where}.${hint} Allowed: ${[...allowed].join(", ")}.`)
}

const check = (key: SettingKey, value: unknown, where: string): Either.Either<unknown, SettingsError> => {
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
export const flatten = (config: object): ReadonlyArray<readonly [string, unknown]> =>
  Object.entries(config).flatMap(([name, value]): ReadonlyArray<readonly [string, unknown]> => {
    if (value === undefined || (SECTIONS.has(name) && value === null)) return []
    if (!SECTIONS.has(name) || !Predicate.isRecord(value)) return [[name, value]]
    return Object.entries(value).flatMap(([key, inner]) => (inner === undefined ? [] : [[`${name}.${key}`, inner]]))
  })

/** Fails with every wrong value and unknown key, one a line. */
export const checkEntries = (
  entries: Iterable<readonly [string, unknown]>,
  where: string,
): Either.Either<SettingsLevel, SettingsError> => {
  const level = new Map<string, unknown>()
  const problems: Array<string> = []
  for (const [name, value] of entries) {
    if (name === "version") {
      if (value !== null && value !== CONFIG_VERSION) {
        problems.push(`version${where} must be ${CONFIG_VERSION}, not ${quoted(value)}.`)
      }
    } else if (SECTIONS.has(name)) {
      const keys = NAMES.filter((known) => sectionOf(known) === name).map((known) => known.slice(name.length + 1))
      problems.push(`${name}${where} must be an object with ${keys.join(", ")}, not ${quoted(value)}.`)
    } else {
      const checked = Either.flatMap(findKey(name, where), (key) => check(key, value, where))
      if (Either.isLeft(checked)) problems.push(checked.left.message)
      else if (value !== null) level.set(name, value)
    }
  }
  return problems.length === 0 ? Either.right(level) : refuse(problems.slice(0, 20).join("\n"))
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

export const parseConfig = (text: string, path: string): Either.Either<SettingsLevel, SettingsError> =>
  Either.flatMap(parseEntries(text, path), (entries) => checkEntries(entries, ` in ${path}`))
