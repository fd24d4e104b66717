import { type Doctor, layerDoctor, type Merging, type SessionIndex, SwarmCommand } from "@muster/core"
import { Layer } from "effect"
import { builtProgram, type ControlServices, layerControl, type MusterOptions } from "./control.ts"
import { layerGitMerging } from "./merging.ts"
import { layerSessionIndex } from "./sessionIndex.ts"

export type MusterServices = ControlServices | Doctor | Merging | SessionIndex | SwarmCommand

/**
 * Every service, on Node. It starts no process, loads no native module and writes nothing until one is used, and fails
 * only as a layer in `options` does. Closing its scope frees every watcher; the workers live on.
 */
export const layerMuster = <E = never>(options: MusterOptions<E> = {}): Layer.Layer<MusterServices, E> =>
  Layer.mergeAll(
    layerDoctor,
    layerGitMerging,
    layerSessionIndex,
    Layer.sync(SwarmCommand, () => ({ program: process.execPath, args: [builtProgram("muster"), "swarm"] })),
  ).pipe(Layer.provideMerge(layerControl(options)))
