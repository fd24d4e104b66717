import { type FileSystem, Path } from "@effect/platform"
import { type ResolvedSetting, SettingsError } from "@muster/contracts"
import { Effect, Order, Predicate } from "effect"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host } from "../system/Host.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { nest, SETTING_KEYS } from "./keys.ts"
import { CONFIG_FILE, readConfigText } from "./layer.ts"
import { CONFIG_VERSION, findKey, parseEntries, parseValue } from "./parse.ts"
import { resolveSettings } from "./resolve.ts"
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
export const explainSettings: Effect.Effect<ReadonlyArray<ResolvedSetting>, SettingsError, Reads | Host> = Effect.gen(
  function* () {
    const path = yield* configPath
    return yield* resolveSettings({ env: (yield* Host).env, file: { path, text: yield* readConfigText(path) } })
  },
)

/** The configuration in force, in the shape of the file. */
export const showConfig: Effect.Effect<Record<string, unknown>, SettingsError, Reads | Host> = Effect.map(
  explainSettings,
  (settings) => nest([["version", CONFIG_VERSION], ...settings.map(({ key, value }) => [key, value] as const)]),
)

/** The value in force of one setting, or of a whole section. */
export const getConfig = (name: string): Effect.Effect<unknown, SettingsError, Reads | Host> =>
  Effect.gen(function* () {
    const config = yield* showConfig
    if (Object.hasOwn(config, name)) return config[name]
    yield* findKey(name)
    return (yield* explainSettings).find(({ key }) => key === name)?.value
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
      ? Effect.succeed(new Map(SETTING_KEYS.map(({ name, fallback }) => [name, fallback])))
      : new SettingsError({ message: `${path} exists already. Add --force to replace it with the defaults.` }),
  )

/** Saves what `change` makes of the file's entries. Wrong ones don't stop it, so they can be put right one by one. */
export const updateConfig = (
  change: (saved: Entries) => Effect.Effect<Entries, SettingsError>,
): ReturnType<typeof rewrite> =>
  rewrite((text, path) => Effect.flatMap(parseEntries(text, path), (entries) => change(new Map(entries))))

/** Saves a value as it was typed. `null` takes the key out of the file, even an unknown one. */
export const setConfig = (name: string, typed: string): ReturnType<typeof rewrite> =>
  updateConfig((saved) =>
    Effect.gen(function* () {
      const value = typed === "null" && saved.has(name) ? null : yield* parseValue(yield* findKey(name), typed)
      const others = [...saved].filter(([key]) => key !== name)
      return new Map(value === null ? others : [...others, [name, value]])
    }),
  )
