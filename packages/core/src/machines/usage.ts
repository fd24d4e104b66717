import type { UsageReport } from "@muster/contracts"
import { Effect } from "effect"
import type { HistoryBase } from "../history/scan/inventory.ts"
import type { UsageOptions } from "../history/SessionIndex.ts"
import type { SessionRegistry } from "../registry/SessionRegistry.ts"
import { usageOfWorker as usageHere, type WorkerUsageError } from "../workers/budget.ts"
import { farMachines, locate } from "./locate.ts"

/** One worker's tokens and cost, subagents included, at its own machine's prices. By default a row is a model. */
export const usageOfWorker = (
  named: string,
  options?: UsageOptions,
): Effect.Effect<UsageReport, WorkerUsageError, HistoryBase | SessionRegistry> =>
  Effect.flatMap(locate(farMachines, named), ({ far, ref }) =>
    far ? far.usage(ref, options) : usageHere(ref, options),
  )
