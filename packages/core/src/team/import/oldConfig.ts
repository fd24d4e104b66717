import type { SettingsError } from "@muster/contracts"
import { Effect, Either } from "effect"
import { type ConfigWriter, updateConfig } from "../../settings/config.ts"
import { SETTING_KEYS } from "../../settings/keys.ts"
import { readConfigText } from "../../settings/layer.ts"
import { checkEntries, findKey, parseEntries } from "../../settings/parse.ts"

/** claude-team let a coordinator skip its workers' permissions, and its users' prompts rely on that. */
export const PERMISSION_SWITCH = "mcp.allow_permission_changes"

export interface ImportedConfig {
  readonly settings: Readonly<Record<string, unknown>>
  readonly warnings: ReadonlyArray<string>
}

const isDefault = (name: string, value: unknown): boolean =>
  SETTING_KEYS.some((key) => key.name === name && key.fallback === value)

const checked = (
  entry: readonly [string, unknown],
  where: string,
): Either.Either<ReadonlyMap<string, unknown>, SettingsError> =>
  Either.flatMap(checkEntries([entry], where), ({ values, warnings }) =>
    warnings.length === 0 ? Either.right(values) : Either.map(findKey(entry[0], where), () => values),
  )

/**
 * Copies the settings that differ from the defaults, unless muster's own file decides them already. A default in
 * that file may be no more than what `config init` wrote, so it counts as a decision only when `isRepeat`.
 */
export const importConfig = (
  path: string,
  isRepeat: boolean,
): Effect.Effect<ImportedConfig, SettingsError, ConfigWriter> =>
  Effect.gen(function* () {
    const warnings: Array<string> = []
    const settings: Record<string, unknown> = {}
    const orWarn = <A>(result: Either.Either<Iterable<A>, SettingsError>): ReadonlyArray<A> => {
      if (Either.isLeft(result)) warnings.push(`Not imported: ${result.left.message}`)
      return [...Either.getOrElse(result, () => [])]
    }
    const theirs = orWarn(parseEntries(yield* readConfigText(path), path))
      .flatMap((entry) => orWarn(checked(entry, ` in ${path}`)))
      .filter(([name, value]) => !isDefault(name, value))

    yield* updateConfig((saved) =>
      Effect.sync(() => {
        for (const [name, value] of [...theirs, [PERMISSION_SWITCH, true] as const]) {
          const ours = saved.get(name) ?? null
          if (ours === value) continue
          if (ours === null || (!isRepeat && isDefault(name, ours))) settings[name] = value
          else warnings.push(`${name} stays ${JSON.stringify(ours)}, as muster's configuration has it.`)
        }
        return new Map([...saved, ...Object.entries(settings)])
      }),
    )
    return { settings, warnings }
  })
