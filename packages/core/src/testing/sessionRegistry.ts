import { Layer } from "effect"
import type { EventLog } from "../log/EventLog.ts"
import { layerSessionRegistry } from "../registry/layer.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import { layerEventLogMemory } from "./eventLog.ts"

/** The registry on the in-memory log, which it also provides. */
export const layerSessionRegistryMemory: Layer.Layer<SessionRegistry | EventLog> = Layer.provideMerge(
  layerSessionRegistry,
  layerEventLogMemory,
)
