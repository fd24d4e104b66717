import { describe, it } from "@effect/vitest"
import { filesContract, layerFilesMemory } from "@muster/core/testing/index"
import { Effect } from "effect"
import { layerBase } from "./base.ts"

describe.each([
  ["on disk", layerBase({ home: "/nonexistent" })],
  ["in memory", layerFilesMemory],
])("files %s", (_, layer) => {
  for (const { name, run } of filesContract) it.live(name, () => Effect.provide(run, layer))
})
