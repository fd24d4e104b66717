import { layerAgents } from "@muster/core"
import { on } from "node:events"
import { parentPort } from "node:worker_threads"
import { meterEach } from "@muster/core/history/index/metering"
import { Effect } from "effect"
import { layerFileReader } from "./NodeFileReader.ts"

/** Answers each batch of jobs that the parent thread sends, in order. */
export const meterForParent = async (): Promise<void> => {
  if (parentPort === null) return
  for await (const [jobs] of on(parentPort, "message")) {
    parentPort.postMessage(await Effect.runPromise(Effect.provide(meterEach(jobs), [layerFileReader, layerAgents()])))
  }
}
