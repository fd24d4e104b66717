import { layerEventLog, layerSessionRegistry, SessionRegistry } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer } from "effect"
import type { Candidate } from "./candidates.ts"

const layer = layerSessionRegistry.pipe(
  Layer.provide(layerEventLog),
  Layer.provide(layerFileLock),
  Layer.provide(layerBase()),
)

/** From the log alone: pressing Tab starts no program and writes nothing. */
export const workerNames = (includeClosed: boolean): Promise<ReadonlyArray<Candidate>> =>
  Effect.flatMap(SessionRegistry, (registry) => registry.list).pipe(
    Effect.map((records) =>
      records
        .filter(({ worker_state }) => includeClosed || worker_state !== "closed")
        .map(({ name, agent_type, project_root }) => ({ word: name, description: `${agent_type} in ${project_root}` })),
    ),
    Effect.provide(layer),
    Effect.runPromise,
  )
