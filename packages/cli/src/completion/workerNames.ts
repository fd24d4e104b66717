import { layerEventLog, layerSessionRegistry, listAgents, SessionRegistry } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer, Logger } from "effect"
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
    Effect.provide([layer, Logger.remove(Logger.defaultLogger)]),
    Effect.runPromise,
  )

export const agentNames = (): Promise<ReadonlyArray<Candidate>> =>
  listAgents.pipe(
    Effect.map((agents) => agents.map(({ name, label }) => ({ word: name, description: label }))),
    Effect.provide([layerBase(), Logger.remove(Logger.defaultLogger)]),
    Effect.runPromise,
  )
