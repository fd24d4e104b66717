import { ResolvedSetting } from "@muster/contracts"
import { addToConfig, changeConfig, explainSettings, getConfig, getRepositoryConfig, initConfig } from "@muster/core"
import { layerFilesAndSettings } from "@muster/node/settings"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer, Schema } from "effect"
import { commandOn, type OutputOptions, remark, show, warnOf } from "../output/run.ts"
import { oneLine, safe, shortPath, table } from "../output/text.ts"

const Saved = Schema.Struct({ path: Schema.String })

const withConfig = commandOn(Layer.merge(layerFilesAndSettings(), layerFileLock))

const showValue = (options: OutputOptions, value: unknown): Effect.Effect<void> =>
  show(options, Schema.Unknown, value, () => safe(JSON.stringify(value, null, 2)))

const sourceOf = ({ source, origin }: ResolvedSetting): string =>
  origin === null ? source : source === "file" ? shortPath(origin) : `$${origin}`

const showSources = (options: OutputOptions, settings: ReadonlyArray<ResolvedSetting>): Effect.Effect<void> =>
  show(options, Schema.Struct({ settings: Schema.Array(ResolvedSetting) }), { settings }, () =>
    table(
      ["KEY", "VALUE", "FROM"],
      settings.map((setting) => [setting.key, oneLine(JSON.stringify(setting.value), 60), sourceOf(setting)]),
    ),
  )

export const init = withConfig(function* (options: OutputOptions & { readonly force?: boolean }) {
  const path = yield* initConfig(options)
  yield* show(options, Saved, { path }, () => safe(path))
})

export const showAll = withConfig(function* (options: OutputOptions & { readonly sources?: boolean }) {
  const { settings, warnings } = yield* explainSettings
  yield* options.sources ? showSources(options, settings) : showValue(options, yield* getConfig())
  yield* warnOf(warnings)
})

export interface KeyOptions extends OutputOptions {
  readonly repo?: string
  readonly add?: boolean
}

export const get = withConfig(function* (key: string, options: KeyOptions) {
  const value = yield* options.repo === undefined ? getConfig(key) : getRepositoryConfig(key, options.repo)
  yield* showValue(options, value)
})

export const set = withConfig(function* (key: string, value: string | undefined, options: KeyOptions) {
  const { add, repo } = options
  const path = yield* add && value !== undefined ? addToConfig(key, repo ?? ".", value) : changeConfig(key, value, repo)
  yield* show(options, Saved, { path }, () => "")
  yield* Effect.matchEffect(explainSettings, {
    onFailure: ({ message }) => remark(`Saved, but more is wrong: ${message}`),
    onSuccess: ({ settings }) => {
      const winner = settings.find((setting) => setting.key === key && setting.source === "environment")
      return winner === undefined ? Effect.void : remark(`Saved, but $${winner.origin} comes first here.`)
    },
  })
})
