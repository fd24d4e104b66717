import { type FileSystem, Path } from "@effect/platform"
import { SettingsError } from "@muster/contracts"
import { Array, Effect, Order, Predicate } from "effect"
import type { FileLock } from "../system/FileLock.ts"
import { takeLock } from "../system/patience.ts"
import { FileReader } from "../system/FileReader.ts"
import { repositoryAbove } from "../system/gitFiles.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { parseJson } from "../system/lines.ts"
import { realLocation } from "../system/paths.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { FIXED_KEYS, locate, nest } from "./keys.ts"
import { CONFIG_FILE, readConfigText } from "./layer.ts"
import { CONFIG_VERSION, findKey, parseEntries, parseValue, withoutPassword } from "./parse.ts"
import { type Resolved, resolveSettings } from "./resolve.ts"
import { Settings } from "./Settings.ts"

type Reads = Settings | FileReader | Path.Path
export type ConfigWriter = Reads | FileSystem.FileSystem | FileLock
/** Gives the file's path. */
type Saved<R = never> = Effect.Effect<string, SettingsError, ConfigWriter | R>
type Entries = ReadonlyMap<string, unknown>

export const configPath: Effect.Effect<string, never, Settings | Path.Path> = Effect.zipWith(
  Settings,
  Path.Path,
  ({ home }, { join }) => join(home, CONFIG_FILE),
)

/** Every setting as the environment, the file and the defaults decide it, with its source. No password is in it. */
export const explainSettings: Effect.Effect<Resolved, SettingsError, Reads | Host> = Effect.gen(function* () {
  const path = yield* configPath
  const resolved = yield* resolveSettings({ env: (yield* Host).env, file: { path, text: yield* readConfigText(path) } })
  const database = resolved.values.tasks.database && withoutPassword(resolved.values.tasks.database)
  return {
    ...resolved,
    settings: resolved.settings.map((one) => (one.key === "tasks.database" ? { ...one, value: database } : one)),
    values: { ...resolved.values, tasks: { ...resolved.values.tasks, database } },
  }
})

/** The value in force of one setting or section; without a name, the whole configuration in the shape of the file. */
export const getConfig = (name?: string): Effect.Effect<unknown, SettingsError, Reads | Host> =>
  Effect.gen(function* () {
    const config = { version: CONFIG_VERSION, ...(yield* explainSettings).values }
    if (name === undefined) return config
    const { path, children } = locate(name)
    if (name !== "version" && children.length === 0) yield* findKey(name)
    return path.reduce<unknown>(
      (from, part) => (Predicate.isRecord(from) && Object.hasOwn(from, part) ? from[part] : null),
      config,
    )
  })

const sortKeys = (_: string, value: unknown): unknown =>
  Predicate.isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => Order.string(a, b))) : value

/** Replaces the file in one step, under a lock, with the entries that `change` makes of its text. */
const rewrite = <R = never>(
  change: (text: string, path: string) => Effect.Effect<Entries, SettingsError, R>,
): Saved<R> =>
  Effect.gen(function* () {
    const [{ home }, path] = yield* Effect.all([Settings, configPath])
    yield* makePrivateFolder(home)
    yield* takeLock((yield* Path.Path).join(home, "config.lock"))
    const entries = yield* change(yield* readConfigText(path), path)
    // A link into someone's dotfiles stays a link.
    const target = (yield* (yield* FileReader).realPath(path)) ?? path
    const text = JSON.stringify(nest([["version", CONFIG_VERSION], ...entries]), sortKeys, 2)
    yield* writePrivate(target, `${text}\n`)
    return path
  }).pipe(
    Effect.scoped,
    Effect.mapError((error) =>
      error._tag === "SettingsError"
        ? error
        : new SettingsError({ message: `The configuration wasn't saved. ${error.message}` }),
    ),
  )

/** Writes every setting with its default, and gives the file's path. Only `force` replaces a file that has content. */
export const initConfig = (options: { readonly force?: boolean } = {}): Saved =>
  rewrite((text, path) =>
    text.trim() === "" || options.force
      ? Effect.succeed(new Map(FIXED_KEYS.map(({ name, fallback }) => [name, fallback])))
      : new SettingsError({ message: `${path} exists already. Add --force to replace it with the defaults.` }),
  )

/** Saves what `change` makes of the file's entries. Wrong ones don't stop it, so they can be put right one by one. */
export const updateConfig = <R = never>(
  change: (saved: Entries) => Effect.Effect<Entries, SettingsError, R>,
): Saved<R> => rewrite((text, path) => Effect.flatMap(parseEntries(text, path), (entries) => change(new Map(entries))))

/** Takes a key or a whole section out of the file, even an unknown one. */
export const unsetConfig = (name: string): Saved =>
  updateConfig((saved) => {
    const isSection = locate(name).children.length > 0
    const others = new Map([...saved].filter(([key]) => key !== name && !(isSection && key.startsWith(`${name}.`))))
    return others.size < saved.size || isSection ? Effect.succeed(others) : Effect.as(findKey(name), others)
  })

/** Saves a value as it was typed. `null` unsets. A path is saved whole, since other processes have other directories. */
export const setConfig = (name: string, typed: string): Saved<Host> =>
  Effect.gen(function* () {
    if (typed.trim() === "null") return yield* unsetConfig(name)
    const value = yield* parseValue(yield* findKey(name), typed)
    const isRelative = /^agents\..+\.module$/.test(name) && !/^[/~]/.test(String(value))
    const saving = isRelative ? (yield* makeResolvePath)(String(value)) : value
    return yield* updateConfig((saved) => Effect.succeed(new Map([...saved, [name, saving]])))
  })

const takes = (name: string, value: unknown): boolean => locate(name).key?.accepts({ "/repository": value }) === true

/** Whether the setting holds a text, or a list of globs, for each repository. */
const isByRepository = (name: string): boolean => takes(name, "command") || takes(name, ["glob"])

/** One repository's value as it was typed. Globs are a JSON list, or one by itself. */
const parseOwn = (name: string, typed: string): Effect.Effect<unknown, SettingsError> => {
  if (takes(name, typed)) return Effect.succeed(typed)
  const isOneGlob = /^[^\s[,"']+$/.test(typed.trim().replace(/\{[^\s{}]*\}/g, "*"))
  const list = isOneGlob ? [typed.trim()] : parseJson(typed)
  if (takes(name, list)) return Effect.succeed(list)
  const [, what = "globs", example = "deploy/"] =
    /lists of (\w+).*\["(.*)"\]/.exec(locate(name).key?.allowed ?? "") ?? []
  if (what !== "globs")
    return new SettingsError({ message: `${name} takes ${what}: one, such as ${example}, or a JSON list.` })
  return new SettingsError({ message: `${name} needs a glob, or a list such as '["deploy/", "*.sql"]'.` })
}

/** The main repository of a directory, and a table parted into its own and the others'. */
const partByRepository = Effect.fnUntraced(
  function* (name: string, directory: string, table: unknown) {
    yield* findKey(name)
    const message = `${name} is the same for every repository. Leave out --repo.`
    if (!isByRepository(name)) return yield* new SettingsError({ message })
    const [{ home }, resolvePath, reader] = yield* Effect.all([Host, makeResolvePath, FileReader])
    const real = yield* realLocation(resolvePath(directory))
    const isBare = (yield* reader.stat(`${real}/HEAD`)) !== undefined
    const repository = isBare ? real : yield* repositoryAbove(real)
    const entries = Object.entries(Predicate.isRecord(table) ? table : {})
    const paths = yield* Effect.forEach(entries, ([path]) =>
      Effect.orElseSucceed(realLocation(resolvePath(path, home)), () => path),
    )
    // A repository that is gone can still be named, to take its command out.
    const root = paths.includes(real) ? real : repository
    const [others, own] = Array.partition(entries, (_, at) => paths[at] === root)
    if (root !== undefined) return { root, own: own.at(-1)?.[1] ?? null, others }
    return yield* new SettingsError({
      message: `${real} is not in a git repository, and ${name} is set for one. Name it with --repo.`,
    })
  },
  Effect.catchTag("FileError", ({ message }) => new SettingsError({ message })),
)

/** What the repository of `directory` has in a setting by repository, or null. */
export const getRepositoryConfig = (name: string, directory: string): ReturnType<typeof getConfig> =>
  Effect.flatMap(getConfig(name), (table) => Effect.map(partByRepository(name, directory, table), ({ own }) => own))

/** Saves that or, with null, takes it out. Other repositories keep theirs. */
export const setRepositoryConfig = (name: string, directory: string, typed: string | null): Saved<Host> =>
  updateConfig((saved) =>
    Effect.gen(function* () {
      const { root, others } = yield* partByRepository(name, directory, saved.get(name))
      if (typed?.trim() === "" && takes(name, "command"))
        return yield* new SettingsError({
          message: `${name} needs a shell command.`,
          advice: [{ action: "config unset", args: [name], to: "take one out" }],
        })
      const entries = typed === null ? others : [...others, [root, yield* parseOwn(name, typed)]]
      return new Map([...saved, [name, Object.fromEntries(entries)]])
    }),
  )

/** Adds to a repository's list, and keeps what that has. */
export const addToConfig = (name: string, directory: string, typed: string): Saved<Host> =>
  updateConfig((saved) =>
    Effect.gen(function* () {
      yield* findKey(name)
      if (!takes(name, ["glob"])) return yield* new SettingsError({ message: `${name} is no list. Leave out --add.` })
      const { root, own, others } = yield* partByRepository(name, directory, saved.get(name))
      const list = Array.dedupe([own ?? [], yield* parseOwn(name, typed)].flat())
      return new Map([...saved, [name, Object.fromEntries([...others, [root, list]])]])
    }),
  )

/**
 * Saves what a person typed or, without that, unsets. A setting by repository is that of `repo`, or else of the one that
 * this runs in; but `null` or a JSON object is then the table of every repository.
 */
export const changeConfig = (name: string, typed: string | undefined, repo?: string): Saved<Host> => {
  const directory = repo ?? (isByRepository(name) && !/^\s*(\{|null\s*$)/.test(typed ?? "") ? "." : undefined)
  if (directory === undefined) return setConfig(name, typed ?? "null")
  return setRepositoryConfig(name, directory, typed === undefined || typed.trim() === "null" ? null : typed)
}
