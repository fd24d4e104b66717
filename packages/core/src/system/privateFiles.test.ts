import { FileSystem } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { layerFilesMemory } from "../testing/files.ts"
import { makePrivateFolder, writePrivate } from "./privateFiles.ts"

it.effect("a write that fails leaves no draft, which might hold secrets", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* makePrivateFolder("/home")
    yield* writePrivate("/home/launch.json", "old")
    const failing = { ...fs, rename: (from: string) => fs.rename(from, "/missing/launch.json") }
    const write = Effect.provideService(writePrivate("/home/launch.json", "new"), FileSystem.FileSystem, failing)
    expect((yield* Effect.flip(write)).message).toContain("Can't write /home/launch.json")
    expect(yield* fs.readDirectory("/home")).toEqual(["launch.json"])
    expect(yield* fs.readFileString("/home/launch.json")).toBe("old")
  }).pipe(Effect.provide(layerFilesMemory)),
)
