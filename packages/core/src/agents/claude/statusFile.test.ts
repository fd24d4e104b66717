import { FileSystem } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { layerFilesMemory } from "../../testing/index.ts"
import { readStatus } from "./statusFile.ts"

it.effect.each([
  ["4711", "4711", true],
  ["4711", "4712", false],
  ["Sat Mar  7 09:05:01 2026    ", "Sat Mar  7 09:05:01 2026", true],
  ["Sat Mar 7 09:05:01 2026", "Sat Mar  7 09:05:01 2026", true],
  ["Fri Mar  6 09:05:01 2026", "Sat Mar  7 09:05:01 2026", false],
  ["2026-03-07T09:05:01Z", "Sat Mar  7 09:05:01 2026", true],
] as const)(
  "a status written by a process started at %j is that of one started at %j: %s",
  ([procStart, started, isIts]) =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      yield* fs.makeDirectory("/claude/sessions", { recursive: true })
      yield* fs.writeFileString(
        "/claude/sessions/7.json",
        JSON.stringify({ pid: 7, sessionId: "s", cwd: "/", procStart }),
      )
      expect((yield* readStatus("/claude", { pid: 7, started, boot: "" })) !== undefined).toBe(isIts)
    }).pipe(Effect.provide(layerFilesMemory)),
)
