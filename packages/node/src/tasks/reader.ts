import { type Branches, layerBranches, type TaskStore } from "@muster/core"
import { Layer } from "effect"
import { hostname } from "node:os"
import { layerLocalControl, type LocalServices } from "../control.ts"
import { layerTaskStore } from "./store.ts"

/** What other machines call this one. */
export const thisHost = (): string => hostname().replace(/\..*/s, "")

/** What `readBacklog` needs, and nothing that adds, runs or merges tasks. */
export const layerBacklogReader: Layer.Layer<Branches | LocalServices | TaskStore> = Layer.provideMerge(
  Layer.merge(layerBranches, layerTaskStore),
  layerLocalControl(),
)
