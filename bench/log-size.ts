// `ls` after 1,000,000 events, against `ls` after 100.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { WorkerId } from "@muster/contracts"
import { EventLog, layerEventLog, newRecord } from "@muster/core"
import { withOldWords } from "@muster/core/registry/oldWords"
import { layerBase, layerFileLock } from "@muster/node"
import { Array, Effect, Layer } from "effect"
import { MUSTER, type Program, report, reportMeasurement, sideBySide } from "./support/index.ts"

const WORKERS = 20
const BATCH = 1000
const root = mkdtempSync(join(tmpdir(), "muster-log-size-"))

const events = Array.makeBy(BATCH, (at) => {
  const id = WorkerId.make((at % WORKERS).toString(16).padStart(8, "0"))
  const record = newRecord({ session_id: id, project_path: root, created_at: new Date().toISOString() })
  return { type: "worker_updated", worker_id: id, data: { ...withOldWords(record) } }
})

async function seed(name: string, batches: ReadonlyArray<number>): Promise<Program> {
  const home = join(root, name)
  await Effect.runPromise(
    Effect.flatMap(EventLog, (log) =>
      Effect.forEach(batches, (size) => log.append(events.slice(0, size)), { discard: true }),
    ).pipe(Effect.provide(Layer.provide(layerEventLog, [layerBase({ home }), layerFileLock]))),
  )
  return { args: [MUSTER, "ls", "--json"], env: { HOME: root, MUSTER_HOME: home, TMUX_TMPDIR: root } }
}

try {
  // The last batch stops just short of a snapshot, so that `ls` has the most that it can to replay.
  const nearlyDue = Math.floor((250 * 1024) / (JSON.stringify(events[0]).length + 50))
  const small = await seed("small", [100])
  const large = await seed("large", [...Array.replicate(BATCH, 1000), nearlyDue])
  const [few, many] = await sideBySide([small, large], 21)
  for (const { stdout } of [few, many]) {
    if (JSON.parse(stdout).workers.length !== WORKERS) throw new Error(`ls lost workers: ${stdout}`)
  }
  reportMeasurement("ls after 100 events", few)
  reportMeasurement("ls after 1,000,000 events", many)
  report("ls after 1,000,000 against after 100", many.wallMs / few.wallMs, "×", { atMost: 1.3 })
} finally {
  rmSync(root, { recursive: true, force: true })
}
