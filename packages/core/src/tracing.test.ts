import { expect, it } from "@effect/vitest"
import { Effect, Option, Tracer } from "effect"
import { Doctor, layerDoctor, Workers } from "./index.ts"
import { layerMusterMemory } from "./testing/index.ts"

const lineage = (span: Tracer.AnySpan): ReadonlyArray<string> =>
  span._tag === "Span" ? [...Option.toArray(span.parent).flatMap(lineage), span.name] : []

/** Each span that `call` makes, as its path from the top, for a host that builds its layers within a span. */
const spansOf = <R>(call: Effect.Effect<unknown, unknown, R>) =>
  Effect.gen(function* () {
    const native = yield* Effect.tracer
    const paths: Array<string> = []
    const recording = Tracer.make({
      context: native.context,
      span: (...args) => {
        const span = native.span(...args)
        paths.push(lineage(span).join(" > "))
        return span
      },
    })
    yield* call.pipe(
      Effect.withSpan("request"),
      Effect.provide(layerDoctor),
      Effect.provide(layerMusterMemory()),
      Effect.withSpan("main"),
      Effect.withTracer(recording),
    )
    return paths
  })

it.effect("the spans within a method are its children, wherever its layer was built", () =>
  Effect.gen(function* () {
    const paths = yield* spansOf(Effect.flatMap(Doctor, (doctor) => doctor.examine()))
    expect(paths).toContain("main > request > Doctor.examine > SessionRegistry.list")
  }),
)

it.effect("a spawn's steps are traced below it", () =>
  Effect.gen(function* () {
    const paths = yield* spansOf(Effect.flatMap(Workers, (workers) => workers.spawn({})))
    expect(paths).toContain("main > request > Workers.spawn > Worktrees.create")
  }),
)
