import { expect, it } from "@effect/vitest"
import type { MergeResult, Worker } from "@muster/contracts"
import { Context, Effect, Fiber, Layer } from "effect"
import { type Landing, Merging } from "../merging/Merging.ts"
import { layerFileLockMemory, layerFilesMemory, layerSettingsMemory } from "../testing/index.ts"
import { Workers } from "../workers/Workers.ts"
import { layerMergeRuns, MergeRuns } from "./MergeRuns.ts"

const machine = Layer.mergeAll(
  layerFilesMemory,
  layerFileLockMemory,
  layerSettingsMemory({ home: "/muster" }),
  Layer.mock(Workers, { get: () => Effect.succeed({ id: "0000aaaa", name: "ada" } as Worker) }),
)

const server = (merge: Effect.Effect<Array<MergeResult>>, landing: Landing | null = null) =>
  Layer.fresh(layerMergeRuns).pipe(
    Layer.provide(Layer.mock(Merging, { merge: () => merge, landed: () => Effect.succeed(landing) })),
    Layer.build,
    Effect.map(Context.get(MergeRuns)),
  )
const seenByAnother = (landing?: Landing) =>
  Effect.flatMap(server(Effect.never, landing), ({ latest }) => latest("ada"))
const endsAs = (status: MergeResult["status"]) =>
  Effect.succeed([
    { worker: "ada", status, into: "main", commit: null, base: null, conflicts: [], output: null, reason: null },
  ])

it.scoped("another server knows a failed merge with its request, until one goes well", () =>
  Effect.gen(function* () {
    yield* (yield* server(endsAs("check-failed"))).merge("ada", { check: "make" })
    expect(yield* seenByAnother()).toMatchObject({ request: { check: "make" }, result: { status: "check-failed" } })
    yield* (yield* server(endsAs("merged"))).merge("ada", {})
    expect(yield* seenByAnother()).toBeNull()
  }).pipe(Effect.provide(machine)),
)

it.scoped("a merge counts as cut short only once its server is gone, and as merged if the target has it", () =>
  Effect.gen(function* () {
    const begun = yield* Effect.makeLatch()
    const merging = yield* Effect.fork((yield* server(Effect.zipRight(begun.open, Effect.never))).merge("ada", {}))
    yield* begun.await
    expect(yield* seenByAnother()).toMatchObject({ result: null, error: null })
    yield* Fiber.interrupt(merging)
    expect((yield* seenByAnother())?.error).toContain("not merged")
    const landed = yield* seenByAnother({ into: "main", commit: "c", base: "b" })
    expect(landed).toMatchObject({ error: null, result: { status: "merged", commit: "c" } })
  }).pipe(Effect.provide(machine)),
)
