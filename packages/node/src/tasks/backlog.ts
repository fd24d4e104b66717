import {
  type Forge,
  layerBranches,
  layerGatekeeper,
  layerTasks,
  type Merging,
  type Tasks,
  type TaskStore,
} from "@muster/core"
import { Layer } from "effect"
import { builtProgram } from "../built.ts"
import { type ControlServices, layerControl, type MusterOptions, OVERRIDES_VARIABLE } from "../control.ts"
import { layerForge } from "../forge/layer.ts"
import { layerGitMerging } from "../merging.ts"
import { thisHost } from "./reader.ts"
import { layerTaskStore } from "./store.ts"

export type BacklogServices = ControlServices | Forge | Merging | Tasks | TaskStore

/** `layerControl`, merging and the backlog. */
export const layerBacklog = <E = never>(options: MusterOptions<E> = {}): Layer.Layer<BacklogServices, E> => {
  const store: Layer.Layer<TaskStore, E, ControlServices> = options.taskStore ?? layerTaskStore
  const forge: Layer.Layer<Forge, E, ControlServices> = options.forge ?? layerForge
  // What a host passes lives in its process, and so must a run that needs it.
  const isOwn = options.taskStore || options.forge || options.terminal || options.agents?.length || options.gate?.length
  const env = { [OVERRIDES_VARIABLE]: JSON.stringify(options.overrides ?? {}) }
  const runner = isOwn ? undefined : { argv: [process.execPath, builtProgram("runner"), "--tasks"], env }
  return layerTasks({ hostName: thisHost(), runner }).pipe(
    Layer.provide([layerBranches, layerGatekeeper(options.gate)]),
    Layer.provideMerge(store),
    Layer.provideMerge(layerGitMerging),
    Layer.provideMerge(forge),
    Layer.provideMerge(layerControl(options)),
  )
}
