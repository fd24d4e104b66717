export { Host } from "../system/Host.ts"
export { layerFileLockMemory } from "./fileLock.ts"
export { layerFilesMemory } from "./files.ts"
export { layerSettingsMemory } from "./settings.ts"
