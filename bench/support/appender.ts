// Appends to the log in $MUSTER_HOME until it is killed, and prints each event's name and seq once that is acknowledged.
import { writeSync } from "node:fs"
import { EventLog } from "@muster/core/log/EventLog"
import { layerEventLog } from "@muster/core/log/layer"
import { layerBase } from "@muster/node/base"
import { layerFileLock } from "@muster/node/NodeFileLock"
import { Effect, Layer } from "effect"

/** Several pages to a write, so that a kill can tear it, and a rotation every 170 events. */
const PADDING = "x".repeat(6000)

const appendForever = Effect.gen(function* () {
  const log = yield* EventLog
  for (let batch = 0; ; batch++) {
    const names = Array.from({ length: 1 + (batch % 3) }, (_, at) => `${process.argv[2]}.${batch}.${at}`)
    const added = yield* log.append(names.map((name) => ({ type: "note", worker_id: null, data: { name, PADDING } })))
    writeSync(1, added.map(({ seq, data }) => `${data.name} ${seq}\n`).join(""))
  }
})

await Effect.runPromise(Effect.provide(appendForever, Layer.provide(layerEventLog, [layerBase(), layerFileLock])))
