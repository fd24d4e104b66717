import { Client, InMemoryTransport } from "@modelcontextprotocol/client"
import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Schema } from "effect"
import { makeServerFactory } from "./server.ts"
import { type Tool, tool } from "./tool.ts"

const connect = (...tools: Array<Tool<never>>) =>
  Effect.gen(function* () {
    const factory = yield* makeServerFactory({ name: "test", tools })
    const [near, far] = InMemoryTransport.createLinkedPair()
    const client = new Client({ name: "test", version: "0" })
    yield* Effect.promise(() => factory().connect(far))
    yield* Effect.promise(() => client.connect(near))
    return client
  })

const double = tool({
  name: "double",
  description: "Doubles.",
  effect: "read",
  input: Schema.Struct({ n: Schema.Int }),
  handle: ({ n }) => (n < 0 ? Effect.fail({ message: "Negative.", hint: "Add one." }) : Effect.succeed({ n: n * 2 })),
})

it.scopedLive("a tool is listed with its schema and hints, and answers with JSON", () =>
  Effect.gen(function* () {
    const client = yield* connect(double)
    const { tools } = yield* Effect.promise(() => client.listTools())
    expect(tools).toMatchObject([
      { inputSchema: { properties: { n: { type: "integer" } } }, annotations: { readOnlyHint: true } },
    ])
    const result = yield* Effect.promise(() => client.callTool({ name: "double", arguments: { n: 2 } }))
    expect(result).toMatchObject({ content: [{ text: '{"n":4}' }], structuredContent: { n: 4 } })
  }),
)

it.scopedLive("failures, wrong values and unknown keys come back as an error and a hint", () =>
  Effect.gen(function* () {
    const client = yield* connect(double)
    const call = (args: Record<string, unknown>) =>
      Effect.promise(() => client.callTool({ name: "double", arguments: args }))
    expect(yield* call({ n: -1 })).toMatchObject({
      isError: true,
      structuredContent: { error: "Negative.", hint: "Add one." },
    })
    expect(JSON.stringify(yield* call({ n: "2" }))).toContain("n: Expected number")
    expect(JSON.stringify(yield* call({ n: 2, m: 1 }))).toContain("m: is unexpected")
  }),
)

it.scopedLive("a long call reports progress, and cancelling it interrupts its handler", () =>
  Effect.gen(function* () {
    const [started, interrupted] = [yield* Deferred.make<void>(), yield* Deferred.make<void>()]
    const work = Effect.zipRight(Deferred.succeed(started, undefined), Effect.never).pipe(
      Effect.onInterrupt(() => Deferred.succeed(interrupted, undefined)),
    )
    const client = yield* connect(
      tool({ ...double, input: Schema.Struct({}), progress: "Working", handle: () => work }),
    )
    const cancel = new AbortController()
    const progress = yield* Effect.async((resume) => {
      const onprogress = (report: unknown) => resume(Effect.succeed(report))
      client.callTool({ name: "double" }, { signal: cancel.signal, onprogress }).catch(() => {})
    })
    expect(progress).toMatchObject({ message: "Working" })
    yield* started
    cancel.abort()
    yield* interrupted
  }),
)
