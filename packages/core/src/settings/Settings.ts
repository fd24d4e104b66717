import { type AllSettings, type SettingsError, SettingsValues } from "@muster/contracts"
import { Context, Effect, Schema } from "effect"

export type { SettingsValues }

/** One order for every host: argument, `MUSTER_*`, the old variables, `config.json`, default. */
export class Settings extends Context.Tag("muster/Settings")<
  Settings,
  {
    /** `$MUSTER_HOME`, absolute. It may not exist yet: whoever first writes there makes it with mode 0700. */
    readonly home: string
    /** Follows changes to the file, so long-running hosts need no restart. Fails while a value is invalid. */
    readonly current: Effect.Effect<SettingsValues, SettingsError>
  }
>() {}

const filled = new WeakMap<SettingsValues, AllSettings>()

/** `current`, with the default of each setting that a host's own layer leaves out. */
export const currentSettings: Effect.Effect<AllSettings, SettingsError, Settings> = Effect.map(
  Effect.flatMap(Settings, ({ current }) => current),
  (values) => {
    const all = filled.get(values) ?? Schema.decodeSync(SettingsValues)(values)
    filled.set(values, all)
    return all
  },
)

export interface SettingsOptions {
  /** Instead of `$MUSTER_HOME` or `~/.muster`. */
  readonly home?: string
  /** Comes before the environment and the file. */
  readonly overrides?: { readonly [Key in keyof SettingsValues]?: Partial<SettingsValues[Key]> }
}
