import { type SessionIndex } from "@muster/core"
import { layerSessionIndexOnSqlite } from "@muster/core/history/index/layer"
import { Layer } from "effect"
import type { BaseServices } from "./base.ts"
import { layerMeterThreads } from "./meterThreads.ts"
import { layerFileLock } from "./NodeFileLock.ts"
import { layerSqlite } from "./NodeSqlite.ts"

/** Search and usage, cached in `$MUSTER_HOME/cache`. It costs nothing until it is first used. */
export const layerSessionIndex: Layer.Layer<SessionIndex, never, BaseServices> = Layer.provide(
  layerSessionIndexOnSqlite,
  Layer.mergeAll(layerSqlite, layerFileLock, layerMeterThreads),
)
