import { ResolvedSetting } from "@muster/contracts"
import {
  type ConfigWriter,
  explainSettings,
  getConfig,
  initConfig,
  setConfig,
  showConfig,
} from "@muster/core/settings/config"
import type { Host } from "@muster/core/system/Host"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Schema } from "effect"
import { type Failure, type OutputOptions, remark, runCommand, show } from "../output/run.ts"
import { oneLine, safe, shortPath, table } from "../output/text.ts"

const Saved = Schema.Struct({ path: Schema.String })

const run = (options: OutputOptions, command: Effect.Effect<void, Failure, ConfigWriter | Host>): Promise<void> =>
  runCommand(options, Effect.provide(command, [layerBase(), layerFileLock]))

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

export const init = (options: OutputOptions & { readonly force?: boolean }): Promise<void> =>
  run(
    options,
    Effect.flatMap(initConfig(options), (path) => show(options, Saved, { path }, () => safe(path))),
  )

export const showAll = (options: OutputOptions & { readonly sources?: boolean }): Promise<void> =>
  run(
    options,
    options.sources
      ? Effect.flatMap(explainSettings, (settings) => showSources(options, settings))
      : Effect.flatMap(showConfig, (config) => showValue(options, config)),
  )

export const get = (key: string, options: OutputOptions): Promise<void> =>
  run(
    options,
    Effect.flatMap(getConfig(key), (value) => showValue(options, value)),
  )

export const set = (key: string, value: string, options: OutputOptions): Promise<void> =>
  run(
    options,
    Effect.gen(function* () {
      const path = yield* setConfig(key, value)
      yield* show(options, Saved, { path }, () => "")
      yield* Effect.matchEffect(explainSettings, {
        onFailure: ({ message }) => remark(`Saved, but more is wrong: ${message}`),
        onSuccess: (settings) => {
          const winner = settings.find((setting) => setting.key === key && setting.source === "environment")
          return winner === undefined ? Effect.void : remark(`Saved, but $${winner.origin} comes first here.`)
        },
      })
    }),
  )
