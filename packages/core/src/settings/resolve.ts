import { type ResolvedSetting, type SettingsError, SettingsValues } from "@muster/contracts"
import { Array, Either, Schema } from "effect"
import type { Environment } from "../system/Host.ts"
import { FIXED_KEYS, locate, namesInVariables, nest, type SettingKey, variablesOf, withDefaults } from "./keys.ts"
import { checkEntries, flatten, parseEntries, parseValue } from "./parse.ts"
import type { SettingsOptions } from "./Settings.ts"

export interface SettingsSources {
  readonly overrides?: SettingsOptions["overrides"]
  readonly env?: Environment
  readonly file?: { readonly path: string; readonly text: string }
}

export interface Resolved {
  /** Each with the source that decides it. */
  readonly settings: ReadonlyArray<ResolvedSetting>
  readonly values: SettingsValues
  readonly warnings: ReadonlyArray<string>
}

/** A blank variable counts as unset. */
export const resolveSettings = ({
  overrides = {},
  env = {},
  file = { path: "", text: "" },
}: SettingsSources): Either.Either<Resolved, SettingsError> =>
  Either.gen(function* () {
    const given = yield* checkEntries(flatten(overrides), " in the overrides")
    const saved = yield* checkEntries(yield* parseEntries(file.text, file.path), ` in ${file.path}`)
    const resolve = (setting: SettingKey): Either.Either<ResolvedSetting, SettingsError> => {
      const { name: key, fallback } = setting
      if (given.values.has(key))
        return Either.right({ key, value: given.values.get(key), source: "argument", origin: null })
      const origin = variablesOf(key).find((variable) => env[variable]?.trim())
      if (origin !== undefined) {
        const parsed = parseValue(setting, env[origin] ?? "", ` from $${origin}`)
        return Either.map(parsed, (value) => ({ key, value: value ?? fallback, source: "environment", origin }))
      }
      if (saved.values.has(key))
        return Either.right({ key, value: saved.values.get(key), source: "file", origin: file.path })
      return Either.right({ key, value: fallback, source: "default", origin: null })
    }
    const named = Array.dedupe([...FIXED_KEYS.map(({ name }) => name), ...given.values.keys(), ...saved.values.keys()])
    const claimed = new Set(named.flatMap(variablesOf))
    const fromVariables = namesInVariables(Object.keys(env).filter((name) => env[name]?.trim() && !claimed.has(name)))
    const settings = yield* Either.all(
      [...named, ...fromVariables].flatMap((name) => locate(name).key ?? []).map(resolve),
    )
    const found = nest(settings.map(({ key, value }) => [key, value]))
    const values = Schema.decodeUnknownSync(SettingsValues)(withDefaults(found))
    return { settings, values, warnings: [...given.warnings, ...saved.warnings] }
  })
