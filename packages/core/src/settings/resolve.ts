import { type ResolvedSetting, type SettingsError, SettingsValues } from "@muster/contracts"
import { Either, Schema } from "effect"
import type { Environment } from "../system/Host.ts"
import { nest, SETTING_KEYS, type SettingKey } from "./keys.ts"
import { checkEntries, flatten, parseConfig, parseValue } from "./parse.ts"
import type { SettingsOptions } from "./Settings.ts"

export interface SettingsSources {
  readonly overrides?: SettingsOptions["overrides"]
  readonly env?: Environment
  readonly file?: { readonly path: string; readonly text: string }
}

/** Every setting with the source that decides it. A blank variable counts as unset. */
export const resolveSettings = ({
  overrides = {},
  env = {},
  file = { path: "", text: "" },
}: SettingsSources): Either.Either<ReadonlyArray<ResolvedSetting>, SettingsError> =>
  Either.gen(function* () {
    const given = yield* checkEntries(flatten(overrides), " in the overrides")
    const saved = yield* parseConfig(file.text, file.path)
    const resolve = (setting: SettingKey): Either.Either<ResolvedSetting, SettingsError> => {
      const { name: key, fallback, variables } = setting
      if (given.has(key)) return Either.right({ key, value: given.get(key), source: "argument", origin: null })
      const origin = variables.find((variable) => env[variable]?.trim())
      if (origin !== undefined) {
        const parsed = parseValue(setting, env[origin] ?? "", ` from $${origin}`)
        return Either.map(parsed, (value) => ({ key, value: value ?? fallback, source: "environment", origin }))
      }
      if (saved.has(key)) return Either.right({ key, value: saved.get(key), source: "file", origin: file.path })
      return Either.right({ key, value: fallback, source: "default", origin: null })
    }
    return yield* Either.all(SETTING_KEYS.map(resolve))
  })

export const valuesOf = (settings: ReadonlyArray<ResolvedSetting>): SettingsValues =>
  Schema.decodeUnknownSync(SettingsValues)(nest(settings.map(({ key, value }) => [key, value])))
