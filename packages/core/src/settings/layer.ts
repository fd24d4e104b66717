import { Path } from "@effect/platform"
import { SettingsError, type SettingsValues } from "@muster/contracts"
import { Effect, Either, Layer } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { resolveSettings } from "./resolve.ts"
import { Settings, type SettingsOptions } from "./Settings.ts"

export const CONFIG_FILE = "config.json"

/** Far more than any real configuration. */
const MAX_CONFIG_BYTES = 1024 * 1024

/** A missing file reads as an empty one. */
export const readConfigText = (path: string): Effect.Effect<string, SettingsError, FileReader> =>
  Effect.gen(function* () {
    const reader = yield* FileReader
    const info = yield* reader.stat(path)
    if (info === undefined) return ""
    if (info.kind !== "file" || info.size > MAX_CONFIG_BYTES) {
      return yield* new SettingsError({ message: `${path} must be a file of at most 1 MB. Move it away.` })
    }
    return (yield* reader.readText(path)) ?? ""
  }).pipe(Effect.catchTag("FileError", ({ message }) => new SettingsError({ message })))

/** Building it reads nothing, so a broken file fails only the calls that need a setting. An unknown key is logged once. */
export const layerSettings = (
  options: SettingsOptions = {},
): Layer.Layer<Settings, never, Host | FileReader | Path.Path> =>
  Layer.effect(
    Settings,
    Effect.gen(function* () {
      const { env } = yield* Host
      const resolvePath = yield* makeResolvePath
      const home = resolvePath(options.home ?? (env.MUSTER_HOME || "~/.muster"))
      const path = (yield* Path.Path).join(home, CONFIG_FILE)
      let last: { text: string; values: Either.Either<SettingsValues, SettingsError> } | undefined
      const valuesFor = (text: string): Effect.Effect<SettingsValues, SettingsError> => {
        if (last?.text === text) return last.values
        const resolved = resolveSettings({ overrides: options.overrides, env, file: { path, text } })
        last = { text, values: Either.map(resolved, ({ values }) => values) }
        return Effect.zipRight(
          Effect.tap(resolved, ({ warnings }) => Effect.forEach(warnings, (warning) => Effect.logWarning(warning))),
          last.values,
        )
      }
      const text = Effect.provideService(readConfigText(path), FileReader, yield* FileReader)
      return { home, current: Effect.flatMap(text, valuesFor) }
    }),
  )
