import type { FileSystem, Path } from "@effect/platform"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import {
  type Agent,
  type FileReader,
  type Host,
  layerConfiguredAgents,
  layerSettings,
  type Settings,
  type SettingsOptions,
} from "@muster/core"
import { Layer } from "effect"
import { loadAgent } from "./agentModules.ts"
import { layerFileReader } from "./NodeFileReader.ts"
import { layerHost } from "./NodeHost.ts"

export type BaseServices = Host | FileSystem.FileSystem | Path.Path | FileReader | Settings

export interface BaseOptions extends SettingsOptions {
  /** More agents. Only this process has them; the setting `agents.NAME.module` gives one to every process. */
  readonly agents?: ReadonlyArray<Agent>
}

/** What every other layer stands on. It loads no native module and starts no process. */
export const layerBase = (options: BaseOptions = {}): Layer.Layer<BaseServices> =>
  layerConfiguredAgents(loadAgent, options.agents).pipe(
    Layer.provideMerge(layerSettings(options)),
    Layer.provideMerge(Layer.mergeAll(layerHost, NodeFileSystem.layer, NodePath.layer, layerFileReader)),
  )
