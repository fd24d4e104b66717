import { FileSystem, Path } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import type { Worker } from "@muster/contracts"
import { Effect, Layer } from "effect"
import { layerFilesMemory } from "../testing/index.ts"
import { Workers } from "../workers/Workers.ts"
import { readReplaced } from "./replaced.ts"

const replacedBy = (input: unknown, machine: string | null = null) => {
  const worker = { cwd: "/shop", machine, waitingFor: { requestId: "r", input } } as Worker
  return Effect.provide(readReplaced("w", "r"), Layer.mock(Workers, { get: () => Effect.succeed(worker) }))
}

it.effect("it gives the text that a request would do away with, and says where it can't", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* fs.makeDirectory("/shop/folder", { recursive: true })
    const files = { old: "was here", edited: "stays", image: "a\0b", huge: "x".repeat(1_000_001) }
    for (const [name, text] of Object.entries(files)) yield* fs.writeFileString(`/shop/${name}`, text)

    const steps = [
      "Add File: old",
      "Add File: new",
      "Update File: edited",
      "Delete File: image",
      "Add File: huge",
      "Delete File: folder",
    ]
    expect(yield* replacedBy(["Begin Patch", ...steps].map((step) => `*** ${step}`).join("\n"))).toEqual([
      { path: "old", text: "was here" },
      ...["image", "huge", "folder"].map((path) => ({ path, text: null })),
    ])
    expect(yield* replacedBy({ file_path: "/shop/old" })).toEqual([])
    const changes = [
      { path: "old", kind: { type: "add" }, diff: "" },
      { path: "edited", kind: { type: "update" }, diff: "" },
    ]
    const moves = [
      { changes: [{ path: "edited", kind: { type: "update", move_path: "old" }, diff: "" }] },
      "*** Begin Patch\n*** Update File: edited\n*** Move to: old \r\n",
    ]
    for (const input of [{ filePath: "old", content: "" }, { changes }, ...moves])
      expect(yield* replacedBy(input)).toEqual([{ path: "old", text: "was here" }])
    // The file of that name here is not the one on the worker's machine.
    expect(yield* replacedBy({ file_path: "/shop/old", content: "" }, "box")).toEqual([
      { path: "/shop/old", text: null },
    ])
  }).pipe(Effect.provide([layerFilesMemory, Path.layer])),
)
