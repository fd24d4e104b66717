import type { AgentSessionScanner, Conversations, ProjectCatalog } from "@muster/core"
import { layerAgentSessionScanner, layerConversations, layerProjectCatalog } from "@muster/core"
import { Layer } from "effect"
import { type BaseOptions, type BaseServices, layerBase } from "./base.ts"
import { layerProcessTracker } from "./processes/tracker.ts"

/** What `layerHistory` gives. */
export type HistoryServices = AgentSessionScanner | Conversations | ProjectCatalog

/** The options of `layerHistory`. */
export interface HistoryOptions<E = never> extends BaseOptions {
  /** The projects that the host knows. Default: those of `muster projects`. */
  readonly catalog?: Layer.Layer<ProjectCatalog, E, BaseServices>
}

/** Reads this machine's sessions. It needs no tmux and no native module, and writes only when a project is added. */
export const layerHistory = <E = never>(
  options: HistoryOptions<E> = {},
): Layer.Layer<HistoryServices | BaseServices, E> =>
  Layer.merge(layerAgentSessionScanner(), layerConversations).pipe(
    Layer.provideMerge(options.catalog ?? layerProjectCatalog),
    Layer.provide(layerProcessTracker),
    Layer.provideMerge(layerBase(options)),
  )
