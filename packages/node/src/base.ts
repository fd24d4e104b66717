import type { FileSystem, Path } from "@effect/platform"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { type FileReader, type Host, layerSettings, type Settings, type SettingsOptions } from "@muster/core"
import { Layer } from "effect"
import { layerFileReader } from "./NodeFileReader.ts"
import { layerHost } from "./NodeHost.ts"

export type BaseServices = Host | FileSystem.FileSystem | Path.Path | FileReader | Settings

/** What every other layer stands on. It loads no native module and starts no process. */
export const layerBase = (options?: SettingsOptions): Layer.Layer<BaseServices> =>
  Layer.provideMerge(
    layerSettings(options),
    Layer.mergeAll(layerHost, NodeFileSystem.layer, NodePath.layer, layerFileReader),
  )
