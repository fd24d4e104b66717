import { layerAgents } from "@muster/core"
import { on } from "node:events"
import { parentPort } from "node:worker_threads"
import { meterEach } from "@muster/core/history/index/metering"
import { Layer, ManagedRuntime } from "effect"
import { layerFileReader } from "./NodeFileReader.ts"

/** Answers each batch of jobs that the parent thread sends, in order. */
export const meterForParent = async (): Promise<void> => {
  if (parentPort === null) return
  const { runPromise } = ManagedRuntime.make(Layer.merge(layerFileReader, layerAgents()))
  for await (const [jobs] of on(parentPort, "message")) parentPort.postMessage(await runPromise(meterEach(jobs)))
}
