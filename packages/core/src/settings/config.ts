import { type FileSystem, Path } from "@effect/platform"
import { InvalidInputError, SettingsError } from "@muster/contracts"
import { Effect, Order, Predicate } from "effect"
import { projectRoot } from "../history/projectRoot.ts"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { FIXED_KEYS, locate, nest } from "./keys.ts"
import { CONFIG_FILE, readConfigText } from "./layer.ts"
import { CONFIG_VERSION, findKey, parseEntries, parseValue } from "./parse.ts"
import { type Resolved, resolveSettings } from "./resolve.ts"
import { Settings } from "./Settings.ts"

type Reads = Settings | FileReader | Path.Path
export type ConfigWriter = Reads | FileSystem.FileSystem | FileLock
type Entries = ReadonlyMap<string, unknown>

export const configPath: Effect.Effect<string, never, Settings | Path.Path> = Effect.zipWith(
  Settings,
  Path.Path,
  ({ home }, { join }) => join(home, CONFIG_FILE),
)

/** Every setting as the environment, the file and the defaults decide it, with its source. */
export const explainSettings: Effect.Effect<Resolved, SettingsError, Reads | Host> = Effect.gen(function* () {
  const path = yield* configPath
  return yield* resolveSettings({ env: (yield* Host).env, file: { path, text: yield* readConfigText(path) } })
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
const rewrite = (
  change: (text: string, path: string) => Effect.Effect<Entries, SettingsError, FileReader>,
): Effect.Effect<string, SettingsError, ConfigWriter> =>
  Effect.gen(function* () {
    const [{ home }, path] = yield* Effect.all([Settings, configPath])
    yield* makePrivateFolder(home)
    yield* (yield* FileLock).acquire((yield* Path.Path).join(home, "config.lock"))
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
export const initConfig = (options: { readonly force?: boolean } = {}): ReturnType<typeof rewrite> =>
  rewrite((text, path) =>
    text.trim() === "" || options.force
      ? Effect.succeed(new Map(FIXED_KEYS.map(({ name, fallback }) => [name, fallback])))
      : new SettingsError({ message: `${path} exists already. Add --force to replace it with the defaults.` }),
  )

/** Saves what `change` makes of the file's entries. Wrong ones don't stop it, so they can be put right one by one. */
export const updateConfig = (
  change: (saved: Entries) => Effect.Effect<Entries, SettingsError>,
): ReturnType<typeof rewrite> =>
  rewrite((text, path) => Effect.flatMap(parseEntries(text, path), (entries) => change(new Map(entries))))

/** Takes a key or a whole section out of the file, even an unknown one. */
export const unsetConfig = (name: string): ReturnType<typeof rewrite> =>
  updateConfig((saved) => {
    const isSection = locate(name).children.length > 0
    const others = new Map([...saved].filter(([key]) => key !== name && !(isSection && key.startsWith(`${name}.`))))
    return others.size < saved.size || isSection ? Effect.succeed(others) : Effect.as(findKey(name), others)
  })

/** Saves a value as it was typed. `null` unsets. A path is saved whole, since other processes have other directories. */
export const setConfig = (name: string, typed: string): Effect.Effect<string, SettingsError, ConfigWriter | Host> =>
  Effect.gen(function* () {
    if (typed.trim() === "null") return yield* unsetConfig(name)
    const value = yield* parseValue(yield* findKey(name), typed)
    const isRelative = /^agents\..+\.module$/.test(name) && !/^[/~]/.test(String(value))
    const saving = isRelative ? (yield* makeResolvePath)(String(value)) : value
    return yield* updateConfig((saved) => Effect.succeed(new Map([...saved, [name, saving]])))
  })

/** Whether the setting holds a command for each repository. */
export const isByRepository = (name: string): boolean =>
  locate(name).key?.accepts({ "/repository": "command" }) === true

/** The main repository of a directory, and a table of commands parted into its own and the others'. */
const partByRepository = Effect.fnUntraced(function* (name: string, directory: string) {
  yield* findKey(name)
  if (!isByRepository(name))
    return yield* new InvalidInputError({ message: `${name} is the same for every repository. Leave out --repo.` })
  const [{ home }, resolvePath, reader] = yield* Effect.all([Host, makeResolvePath, FileReader])
  const root = yield* projectRoot(resolvePath(directory))
  const part = Effect.fnUntraced(function* (table: unknown) {
    const entries = Object.entries(Predicate.isRecord(table) ? table : {})
    const real = yield* Effect.forEach(entries, ([path]) =>
      Effect.orElseSucceed(reader.realPath(resolvePath(path, home)), () => undefined),
    )
    const own = entries.filter(([path], at) => (real[at] ?? resolvePath(path, home)) === root)
    return { own: own.at(-1)?.[1] ?? null, others: entries.filter((entry) => !own.includes(entry)) }
  })
  const isRepository = yield* Effect.exists([".git", "HEAD"], (file) =>
    Effect.orElseSucceed(Effect.map(reader.stat(`${root}/${file}`), Boolean), () => false),
  )
  return { root, part, isRepository }
})

/** The command that the repository of `directory` has in `worktrees.setup`, `check` or `teardown`, or null. */
export const getRepositoryConfig = (
  name: string,
  directory: string,
): Effect.Effect<unknown, SettingsError | InvalidInputError, Reads | Host> =>
  Effect.gen(function* () {
    const { part } = yield* partByRepository(name, directory)
    return (yield* part(yield* getConfig(name))).own
  })

/** Saves that command or, with null, takes it out. Other repositories keep theirs. */
export const setRepositoryConfig = (
  name: string,
  directory: string,
  command: string | null,
): Effect.Effect<string, SettingsError | InvalidInputError, ConfigWriter | Host> =>
  Effect.gen(function* () {
    const { root, part, isRepository } = yield* partByRepository(name, directory)
    if (command?.trim() === "")
      return yield* new InvalidInputError({
        message: `${name} needs a shell command. \`muster config unset\` takes one out.`,
      })
    const stranger = new SettingsError({
      message: `${root} is not in a git repository, and ${name} is set for one. Name it with --repo.`,
    })
    return yield* updateConfig((saved) =>
      Effect.flatMap(part(saved.get(name)), ({ own, others }) => {
        // A repository that is gone can still be taken out.
        if (!isRepository && (command !== null || own === null)) return Effect.fail(stranger)
        const table = command === null ? others : [...others, [root, command]]
        return Effect.succeed(new Map([...saved, [name, Object.fromEntries(table)]]))
      }),
    )
  })
