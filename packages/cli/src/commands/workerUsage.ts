import { WorkerUsageOptions } from "@muster/contracts"
import { only } from "../only.ts"
import { showUsage, type UsageFlags } from "./usage.ts"
import { withWorkers, workers } from "./withWorkers.ts"

export const workerUsage = withWorkers(function* (ref: string, options: UsageFlags) {
  yield* showUsage(options, yield* workers.usage(ref, only(WorkerUsageOptions, options)))
})
