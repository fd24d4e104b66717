import type { Host, ProcessTracker } from "@muster/core"
import { layerProcessTrackerOnTable } from "@muster/core/processes/tracker"
import type { ProcessTable } from "@muster/core/system/ProcessTable"
import { Layer } from "effect"
import { layerProcTable } from "./procTable.ts"
import { layerPsTable } from "./psTable.ts"

export const layerProcessTable: Layer.Layer<ProcessTable> = Layer.suspend(() =>
  process.platform === "linux" ? layerProcTable : layerPsTable(),
)

/** Reads /proc on Linux. Elsewhere it asks `ps` and `lsof` as macOS has them, which has not run on a Mac. */
export const layerProcessTracker: Layer.Layer<ProcessTracker, never, Host> = Layer.provide(
  layerProcessTrackerOnTable,
  layerProcessTable,
)
