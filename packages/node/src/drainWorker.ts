import { Workers } from "@muster/core"
import { Effect } from "effect"
import { layerLocalControl, OVERRIDES_VARIABLE } from "./control.ts"

/** Delivers a worker's outbox, with the settings of the host that started this process. */
export const drainWorker = (id: string): Promise<void> =>
  Effect.flatMap(Workers, (workers) => workers.drain(id)).pipe(
    Effect.provide(layerLocalControl({ overrides: JSON.parse(process.env[OVERRIDES_VARIABLE] ?? "{}") })),
    Effect.runPromise,
  )
