import { Either, Layer } from "effect"
import { resolveSettings } from "../settings/resolve.ts"
import { Settings, type SettingsOptions } from "../settings/Settings.ts"

/** The defaults and the overrides, with no environment and no file. */
export const layerSettingsMemory = ({
  home = "/home/dev/.muster",
  overrides,
}: SettingsOptions = {}): Layer.Layer<Settings> =>
  Layer.sync(Settings, () => ({ home, current: Either.map(resolveSettings({ overrides }), ({ values }) => values) }))
