import { type Doctor, type Init, layerDoctor, type SessionIndex, SwarmCommand } from "@muster/core"
import { Layer } from "effect"
import { builtProgram } from "./built.ts"
import type { MusterOptions } from "./control.ts"
import { layerGitInit } from "./init.ts"
import { layerSessionIndex } from "./sessionIndex.ts"
import { type BacklogServices, layerBacklog } from "./tasks/backlog.ts"

/** What `layerMuster` gives. */
export type MusterServices = BacklogServices | Doctor | Init | SessionIndex | SwarmCommand

/**
 * Every service, on Node. It starts no process, loads no native module and writes nothing until one is used, and fails
 * only as a layer in `options` does. Closing its scope frees every watcher; the workers live on.
 */
export const layerMuster = <E = never>(options: MusterOptions<E> = {}): Layer.Layer<MusterServices, E> =>
  Layer.mergeAll(
    layerDoctor,
    layerGitInit,
    layerSessionIndex,
    Layer.sync(SwarmCommand, () => ({ program: process.execPath, args: [builtProgram("muster"), "swarm"] })),
  ).pipe(Layer.provideMerge(layerBacklog(options)))
