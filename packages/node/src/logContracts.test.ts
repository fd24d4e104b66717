import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, describe, it } from "@effect/vitest"
import { layerEventLog, layerSessionRegistry } from "@muster/core"
import { eventLogContract } from "@muster/core/testing/contracts/eventLog"
import { fileLockContract } from "@muster/core/testing/contracts/fileLock"
import { sessionRegistryContract } from "@muster/core/testing/contracts/sessionRegistry"
import { layerFileLockMemory, layerSessionRegistryMemory } from "@muster/core/testing/index"
import { Effect, Layer } from "effect"
import { layerBase } from "./base.ts"
import { layerFileLock } from "./NodeFileLock.ts"

const scratch = mkdtempSync(join(tmpdir(), "muster-log-"))
afterAll(() => rmSync(scratch, { recursive: true }))

const real = () =>
  layerSessionRegistry.pipe(
    Layer.provideMerge(layerEventLog),
    Layer.provideMerge(layerFileLock),
    Layer.provide(layerBase({ home: join(mkdtempSync(join(scratch, "case-")), "home") })),
  )
const memory = () => Layer.merge(layerSessionRegistryMemory, layerFileLockMemory)

describe.each([
  ["EventLog", eventLogContract],
  ["SessionRegistry", sessionRegistryContract],
  ["FileLock", fileLockContract(scratch)],
])("%s", (_, contract) => {
  describe.each([
    ["on disk", real],
    ["in memory", memory],
  ])("%s", (_, layer) => {
    for (const { name, run } of contract) it.live(name, () => Effect.provide(run, layer()))
  })
})
