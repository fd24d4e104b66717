import { TaskOptions, TaskRequest } from "@muster/contracts"
import { Either, Predicate, Schema, SchemaAST } from "effect"
import { didYouMean } from "../../nearest.ts"
import { MAX_FINDINGS } from "../../system/yaml/limits.ts"
import { type KeyPath, parseSource } from "../../system/yaml/Source.ts"
import { askFor, type Draft, type Drafts, type Problem, quoted } from "./Draft.ts"

/** For 10,000 tasks with several keys each. */
const ROOM = 600_000

/** `auto-merge`, `auto_merge` and `autoMerge` are one key. */
const plain = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "")
const dashed = (key: string): string => key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)

interface Key {
  readonly name: string
  readonly fits: (value: unknown) => boolean
  readonly expected: string
}

const describe = (ast: SchemaAST.AST): ReadonlyArray<string> => {
  if (SchemaAST.isUnion(ast)) return ast.types.flatMap(describe)
  if (SchemaAST.isRefinement(ast)) return [String(ast.annotations[SchemaAST.DescriptionAnnotationId] ?? ast)]
  if (SchemaAST.isLiteral(ast)) return [String(ast.literal)]
  if (SchemaAST.isUndefinedKeyword(ast)) return []
  if (SchemaAST.isBooleanKeyword(ast)) return ["true", "false"]
  if (SchemaAST.isTupleType(ast)) return ["a list of texts"]
  if (SchemaAST.isTypeLiteral(ast)) return ["a map of texts"]
  return [SchemaAST.isNumberKeyword(ast) ? "a number" : "text, in quotes if it has a colon or starts with a bracket"]
}

const keysOf = (ast: SchemaAST.AST, allowed: ReadonlyArray<string> | undefined): ReadonlyMap<string, Key> =>
  new Map(
    SchemaAST.getPropertySignatures(ast)
      .filter(({ name }) => allowed?.includes(String(name)) ?? true)
      .map(({ name, type }) => [
        plain(String(name)),
        { name: String(name), fits: Schema.is(Schema.make(type)), expected: describe(type).join(" or ") },
      ]),
  )

const SWITCHES: ReadonlyMap<string, boolean> = new Map(
  Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }),
)

/** Every value is read as text, so that `name: 007` and `model: 5.10` stay as written. Its key decides what it is. */
const meanings = (name: string, value: unknown): ReadonlyArray<unknown> => {
  if (typeof value !== "string") return [value]
  if (name === "issue") return [askFor(value).issue ?? askFor(`#${value}`).issue ?? null]
  const list = name === "after" ? value.split(",").flatMap((word) => word.trim() || []) : [value]
  return [value, SWITCHES.get(value.toLowerCase()), Number(value), list].filter(
    (meaning) => meaning !== undefined && !Number.isNaN(meaning),
  )
}

const isBlank = (value: unknown): boolean => value === null || value === "" || value === "~" || value === "null"

/** Says that no check is wanted, which a key that was left blank must never be taken to say. */
const NO_CHECK = /check["']?\s*:\s*(""|'')/i

/** In `prompt: Fix #12`, YAML takes `#12` for a comment. */
const isCutShort = (value: string, line: string): boolean =>
  line.includes(`${value} #`) && /^ #\S/.test(line.slice(line.lastIndexOf(`${value} #`) + value.length))

const withHint = ({ line, message }: Problem): Problem => ({
  line,
  message: message
    .replace(/.*Nested mappings.*/, "$& Put text that has a colon in quotes.")
    .replace(/.*multiple documents.*/, "A second YAML document starts here. Put all tasks in one."),
})

/** Some other program's file, of which each key would be a mistake. */
const isForeign = (top: unknown): boolean => {
  const isNear = (key: string, wanted: string): boolean =>
    didYouMean(plain(key), [wanted]) !== "" || plain(key) === wanted
  const [, tasks = top] = Object.entries(Predicate.isRecord(top) ? top : {}).find(([key]) => isNear(key, "tasks")) ?? []
  if (tasks === top && Predicate.isRecord(top)) return !Object.keys(top).some((key) => /^(defaults|prompt)$/i.test(key))
  const items: ReadonlyArray<unknown> = Predicate.isObject(tasks) ? Object.values(tasks) : []
  const isOurs = (item: unknown): boolean =>
    !Predicate.isRecord(item) ||
    Object.keys(item).some((key) => isNear(key, "prompt") || plain(key) === "issue" || key.includes(" "))
  return items.length > 1 && !items.some(isOurs)
}

/**
 * `tasks:` is a list, or a map by name, of prompts or of maps with the options as keys. `defaults:` are for all.
 * Undefined for YAML that is no task file at all.
 */
export const readYaml = (text: string, given: TaskOptions, allowedKeys?: ReadonlyArray<string>): Drafts | undefined => {
  const parsed = parseSource(text, { schema: "failsafe", room: ROOM, isSingle: true })
  if (Either.isLeft(parsed)) return { drafts: [], problems: parsed.left.map(withHint) }
  const { value: top, lineOf, duplicates } = parsed.right
  if (isForeign(top)) return undefined
  const [lines, taskKeys] = [text.split("\n"), keysOf(TaskRequest.ast, allowedKeys)]
  const isTask = Schema.is(TaskRequest)
  const problems = duplicates.map(({ line, message }): Problem => ({ line, message }))
  const complain = (path: KeyPath, message: () => string): void =>
    void (problems.length < MAX_FINDINGS && problems.push({ line: lineOf(path), message: message() }))

  // A file in flow style may be one line, which is too long to search for each value.
  const commented = lines.map((line) => (/ #\S/.test(line) ? line : ""))
  const checkWhole = (path: KeyPath, value: unknown): void => {
    if (typeof value === "string" && isCutShort(value, commented[lineOf(path) - 1] ?? ""))
      complain(path, () => 'YAML drops all from " #" on. Put the text in quotes, or a space after a comment\'s #.')
  }

  const readKeys = (map: object, path: KeyPath, keys: ReadonlyMap<string, Key>): Record<string, unknown> => {
    const read: Record<string, unknown> = {}
    for (const [written, value] of Object.entries(map)) {
      const [key, at] = [keys.get(plain(written)), [...path, written]]
      if (key === undefined) {
        const known = [...keys.values()].map(({ name }) => dashed(name))
        const hint = (): string =>
          written.includes(" ")
            ? " If this is a prompt with a colon in it, put it in quotes."
            : didYouMean(written, known) || ` The keys are ${known.join(", ")}.`
        complain(at, () => `Unknown key ${quoted(written)}.${hint()}`)
      } else if (key.name in read) complain(at, () => `${quoted(written)} is given twice.`)
      else if (!isBlank(value) || (key.name === "check" && NO_CHECK.test(lines[lineOf(at) - 1] ?? ""))) {
        if (key.name === "prompt") checkWhole(at, value)
        const meant = meanings(key.name, value).find((meaning) => key.fits(meaning))
        if (meant === undefined) complain(at, () => `${quoted(written)} must be ${key.expected}.`)
        else read[key.name] = meant
      }
    }
    return read
  }

  const sections = Predicate.isRecord(top) ? Object.entries(top) : []
  const section = (name: string): readonly [KeyPath, unknown] => {
    const [first, second] = sections.filter(([key]) => plain(key) === name)
    if (second !== undefined) complain([second[0]], () => `${quoted(second[0])} is given twice.`)
    return [[first?.[0] ?? name], first?.[1] ?? null]
  }
  for (const [key] of sections.filter(([key]) => !/^(tasks$|defaults$|x-)/i.test(key))) {
    const hint = (): string => didYouMean(key, ["tasks", "defaults"]) || ' A task file has "tasks" and "defaults".'
    complain([key], () => `Unknown key ${quoted(key)}.${hint()}`)
  }
  const [defaultsAt, common] = section("defaults")
  if (!isBlank(common) && !Predicate.isRecord(common))
    complain(defaultsAt, () => '"defaults" must be a map of options.')
  const defaults: TaskOptions = {
    ...(Predicate.isRecord(common) && readKeys(common, defaultsAt, keysOf(TaskOptions.ast, allowedKeys))),
    ...given,
  }

  const readTask = (item: unknown, path: KeyPath, name?: string): ReadonlyArray<Draft> => {
    if (isBlank(item) && /^\s*- +#\d/.test(lines[lineOf(path) - 1] ?? ""))
      complain(path, () => "YAML takes this for a comment. Put it in quotes.")
    if (isBlank(item) && name === undefined) return []
    checkWhole(path, item)
    const before = problems.length
    const own: unknown = Predicate.isRecord(item) ? readKeys(item, path, taskKeys) : { prompt: item }
    if (!isTask(own) || (own.prompt ?? own.issue) === undefined) {
      if (problems.length === before) complain(path, () => 'This task has no "prompt".')
      return []
    }
    const spelling = (key: string): string => Object.keys(item ?? {}).find((other) => plain(other) === plain(key)) ?? ""
    const { prompt, ...rest } = own
    const request = { ...defaults, name, ...(prompt !== undefined && askFor(prompt)), ...rest }
    const identity = { item: JSON.stringify([request.name, prompt, request.issue]), place: own.dir ?? "" }
    return [{ request, identity, lineOf: (key) => lineOf(key === undefined ? path : [...path, spelling(key)]) }]
  }

  const [path, tasks] = Array.isArray(top) ? [[], top] : section("tasks")
  if (Array.isArray(tasks)) return { drafts: tasks.flatMap((item, at) => readTask(item, [...path, at])), problems }
  if (!Predicate.isRecord(tasks) || "prompt" in tasks) {
    if (!isBlank(tasks)) complain(path, () => '"tasks" must be a list. Start each task with "- ".')
    return { drafts: [], problems }
  }
  const inOrder = Object.entries(tasks).sort(([a], [b]) => lineOf([...path, a]) - lineOf([...path, b]))
  return { drafts: inOrder.flatMap(([name, item]) => readTask(item, [...path, name], name)), problems }
}
