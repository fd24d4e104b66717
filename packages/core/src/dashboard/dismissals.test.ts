import { FileSystem } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import { SessionId } from "@muster/contracts"
import { Effect, Layer } from "effect"
import { layerFileLockMemory, layerFilesMemory, layerSettingsMemory } from "../testing/index.ts"
import { addDismissal, isDismissed, MAX_DISMISSALS, readDismissals } from "./dismissals.ts"

const layer = Layer.mergeAll(layerFilesMemory, layerFileLockMemory, layerSettingsMemory({ home: "/muster" }))
const session = (id: string, lastActiveAt = "2026-03-01T10:00:00.000Z") => ({ id: SessionId.make(id), lastActiveAt })

it.effect("a dismissal holds until the session is active again", () =>
  Effect.gen(function* () {
    yield* addDismissal(session("a"))
    const dismissals = yield* readDismissals
    expect(isDismissed(dismissals, session("a"))).toBe(true)
    expect(isDismissed(dismissals, session("a", "2026-03-01T10:00:00.001Z"))).toBe(false)
    expect(isDismissed(dismissals, session("a", "2026-03-01T09:00:00.000Z")), "a clock set back").toBe(false)
    expect(isDismissed(dismissals, session("b"))).toBe(false)
  }).pipe(Effect.provide(layer)),
)

it.effect("past 1,000 the oldest is forgotten first, and dismissing again makes one the newest", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const full = Array.from({ length: MAX_DISMISSALS }, (_, at) => [String(at), "2026-01-01T00:00:00.000Z"])
    yield* fs.makeDirectory("/muster")
    yield* fs.writeFileString("/muster/dismissed.json", JSON.stringify(full))
    yield* addDismissal(session("0"))
    yield* addDismissal(session("new"))
    const ids = [...(yield* readDismissals).keys()]
    expect([ids.length, ids[0], ...ids.slice(-2)]).toEqual([1000, "2", "0", "new"])
  }).pipe(Effect.provide(layer)),
)

it.effect("dismissals made at the same time are all kept", () =>
  Effect.gen(function* () {
    yield* Effect.forEach(["a", "b", "c"], (id) => addDismissal(session(id)), { concurrency: "unbounded" })
    expect((yield* readDismissals).size).toBe(3)
  }).pipe(Effect.provide(layer)),
)

it.effect("a damaged file is named, and is not written over", () =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* fs.makeDirectory("/muster")
    yield* fs.writeFileString("/muster/dismissed.json", "[[")
    expect((yield* Effect.flip(addDismissal(session("a")))).message).toContain("/muster/dismissed.json is damaged")
    expect(yield* fs.readFileString("/muster/dismissed.json")).toBe("[[")
  }).pipe(Effect.provide(layer)),
)
