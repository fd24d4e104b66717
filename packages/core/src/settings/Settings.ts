import type { SettingsError, SettingsValues } from "@muster/contracts"
import { Context, Effect } from "effect"

/** One order for every host: argument, `MUSTER_*`, the old variables, `config.json`, default. */
export class Settings extends Context.Tag("muster/Settings")<
  Settings,
  {
    /** `$MUSTER_HOME`, absolute. It may not exist yet: whoever first writes there makes it with mode 0700. */
    readonly home: string
    /** Follows changes to the file, so long-running hosts need no restart. Fails while a value is invalid. */
    readonly current: Effect.Effect<SettingsValues, SettingsError>
  }
>() {
  static readonly current: Effect.Effect<SettingsValues, SettingsError, Settings> = Effect.flatMap(
    Settings,
    ({ current }) => current,
  )
}

type Some<A> = A extends ReadonlyArray<unknown> ? A : { readonly [Key in keyof A]?: Some<A[Key]> }

/** Where the settings are, and what a host puts before them. */
export interface SettingsOptions {
  /** Instead of `$MUSTER_HOME` or `~/.muster`. */
  readonly home?: string
  /** Comes before the environment and the file. */
  readonly overrides?: Some<SettingsValues>
}
