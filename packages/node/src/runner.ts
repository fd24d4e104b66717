import { Workers } from "@muster/core"
import { Effect } from "effect"
import { layerMuster, OVERRIDES_VARIABLE } from "./layer.ts"

// The detached program that delivers one worker's queued messages, and exits when none is left.
const overrides = JSON.parse(process.env[OVERRIDES_VARIABLE] ?? "{}")

await Effect.flatMap(Workers, (workers) => workers.drain(process.argv[2] ?? "")).pipe(
  Effect.provide(layerMuster({ overrides })),
  Effect.runPromise,
)
