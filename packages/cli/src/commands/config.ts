import { ResolvedSetting } from "@muster/contracts"
import {
  type ConfigWriter,
  explainSettings,
  getConfig,
  initConfig,
  getRepositoryConfig,
  type Host,
  isByRepository,
  setConfig,
  setRepositoryConfig,
  unsetConfig,
} from "@muster/core"
import { layerFilesAndSettings } from "@muster/node/settings"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Schema } from "effect"
import { type Failure, type OutputOptions, remark, runCommand, show, warnOf } from "../output/run.ts"
import { oneLine, safe, shortPath, table } from "../output/text.ts"

const Saved = Schema.Struct({ path: Schema.String })

const run = (options: OutputOptions, command: Effect.Effect<void, Failure, ConfigWriter | Host>): Promise<void> =>
  runCommand(options, Effect.provide(command, [layerFilesAndSettings(), layerFileLock]))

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
    Effect.gen(function* () {
      const { settings, warnings } = yield* explainSettings
      yield* options.sources ? showSources(options, settings) : showValue(options, yield* getConfig())
      yield* warnOf(warnings)
    }),
  )

export interface KeyOptions extends OutputOptions {
  readonly repo?: string
}

export const get = (key: string, options: KeyOptions): Promise<void> =>
  run(
    options,
    Effect.flatMap(options.repo === undefined ? getConfig(key) : getRepositoryConfig(key, options.repo), (value) =>
      showValue(options, value),
    ),
  )

const save = (
  key: string,
  options: OutputOptions,
  change: Effect.Effect<string, Failure, ConfigWriter | Host>,
): Promise<void> =>
  run(
    options,
    Effect.gen(function* () {
      yield* show(options, Saved, { path: yield* change }, () => "")
      yield* Effect.matchEffect(explainSettings, {
        onFailure: ({ message }) => remark(`Saved, but more is wrong: ${message}`),
        onSuccess: ({ settings }) => {
          const winner = settings.find((setting) => setting.key === key && setting.source === "environment")
          return winner === undefined ? Effect.void : remark(`Saved, but $${winner.origin} comes first here.`)
        },
      })
    }),
  )

export const set = (key: string, value: string, options: KeyOptions): Promise<void> => {
  const isNull = value.trim() === "null"
  // Without --repo, JSON is the table of every repository, and a command is for the one that we are in.
  const repo = options.repo ?? (isByRepository(key) && !isNull && !/^\s*\{/.test(value) ? "." : undefined)
  return save(
    key,
    options,
    repo === undefined ? setConfig(key, value) : setRepositoryConfig(key, repo, isNull ? null : value),
  )
}

export const unset = (key: string, options: KeyOptions): Promise<void> => {
  const repo = options.repo ?? (isByRepository(key) ? "." : undefined)
  return save(key, options, repo === undefined ? unsetConfig(key) : setRepositoryConfig(key, repo, null))
}
