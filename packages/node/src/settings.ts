import type { FileSystem, Path } from "@effect/platform"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { type FileReader, type Host, layerSettings, type Settings, type SettingsOptions } from "@muster/core"
import { Layer } from "effect"
import { layerFileReader } from "./NodeFileReader.ts"
import { layerHost } from "./NodeHost.ts"

export type FilesAndSettings = Host | FileSystem.FileSystem | Path.Path | FileReader | Settings

/** `layerBase` without the agents, for a command that would load their code for nothing. */
export const layerFilesAndSettings = (options?: SettingsOptions): Layer.Layer<FilesAndSettings> =>
  Layer.provideMerge(
    layerSettings(options),
    Layer.mergeAll(layerHost, NodeFileSystem.layer, NodePath.layer, layerFileReader),
  )
