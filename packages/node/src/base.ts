import { type Agent, type Agents, layerConfiguredAgents, type SettingsOptions } from "@muster/core"
import { Layer } from "effect"
import { loadAgent } from "./agentModules.ts"
import { type FilesAndSettings, layerFilesAndSettings } from "./settings.ts"

/** What `layerBase` gives. */
export type BaseServices = Agents | FilesAndSettings

/** The options that every ready layer takes. */
export interface BaseOptions extends SettingsOptions {
  /** More agents. Only this process has them; the setting `agents.NAME.module` gives one to every process. */
  readonly agents?: ReadonlyArray<Agent>
}

/** What every other layer stands on. It loads no native module and starts no process. */
export const layerBase = (options: BaseOptions = {}): Layer.Layer<BaseServices> =>
  Layer.provideMerge(layerConfiguredAgents(loadAgent, options.agents), layerFilesAndSettings(options))
