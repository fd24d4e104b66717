import { fullName } from "@muster/contracts"
import {
  knownMachines,
  layerEventLog,
  layerSessionRegistry,
  listAgents,
  SessionRegistry,
  TaskStore,
} from "@muster/core"
import { type BaseServices, layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer, Logger } from "effect"
import type { Candidate, Named } from "./candidates.ts"

const layer = layerSessionRegistry.pipe(Layer.provide(layerEventLog), Layer.provide(layerFileLock))

type Names = Effect.Effect<ReadonlyArray<Candidate>, unknown, BaseServices>

const farWorkers: Names = Effect.map(knownMachines, (all) =>
  all
    .flatMap(({ workers }) => workers)
    .map((it) => ({ word: fullName(it), description: `${it.agent} in ${it.project}` })),
)

/** From what is stored: pressing Tab starts no program and reaches no machine. */
const workers = (includeClosed: boolean): Names =>
  Effect.flatMap(SessionRegistry, (registry) => registry.list).pipe(
    Effect.map((records) =>
      records
        .filter(({ worker_state }) => includeClosed || worker_state !== "closed")
        .map(({ name, agent_type, project_root }) => ({ word: name, description: `${agent_type} in ${project_root}` })),
    ),
    Effect.provide(layer),
    Effect.zipWith(
      Effect.orElseSucceed(farWorkers, () => []),
      (own, far) => [...own, ...far],
    ),
  )

const machines: Names = Effect.map(knownMachines, (all) =>
  all.map(({ name, destination }) => ({ word: name, description: destination })),
)

const tasks: Names = Effect.gen(function* () {
  const { layerTaskStore } = yield* Effect.promise(() => import("@muster/node/tasks/store"))
  const list = Effect.flatMap(TaskStore, ({ list }) =>
    Effect.all([list({ open: true }), list({ finished: { last: 100 } })]),
  )
  const found = yield* Effect.timeout(Effect.provide(list, layerTaskStore), "2 seconds")
  return found.flat().map(({ name, state }) => ({ word: name, description: state }))
})

const agents: Names = Effect.map(listAgents, (all) =>
  all.map(({ name, label }) => ({ word: name, description: label })),
)

/** What can't be read offers nothing: an error would land in the middle of the command line. */
export const namesOf = (kind: Named, includeClosed: boolean): Promise<ReadonlyArray<Candidate>> =>
  ({ workers: workers(includeClosed), tasks, machines, agents })[kind].pipe(
    Effect.orElseSucceed(() => []),
    Effect.provide([layerBase(), Logger.remove(Logger.defaultLogger)]),
    Effect.runPromise,
  )
