import { expect, it } from "@effect/vitest"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { Deferred, Effect, Schema } from "effect"
import { serveOnHttp } from "./http.ts"
import { tool } from "./tool.ts"

const token = "0123456789abcdef"

it.scopedLive("the endpoint is behind the guards, and refuses an empty body and other paths", () =>
  Effect.gen(function* () {
    const url = yield* serveOnHttp({ name: "test", tools: [] }, { port: 0, token })
    const status = (target: string, headers: Record<string, string>) =>
      Effect.promise(async () => (await fetch(target, { method: "POST", headers })).status)
    expect(yield* status(url, {})).toBe(401)
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
    expect(yield* status(url, { ...headers, accept: "application/json, text/event-stream" })).toBe(400)
    expect(yield* status(`${url}x`, { authorization: `Bearer ${token}` })).toBe(404)
  }),
)

for (const mode of ["legacy", "auto"] as const) {
  for (const ending of ["cancels", "goes away"] as const) {
    it.scopedLive(`a call is interrupted when a client with ${mode} negotiation ${ending}`, () =>
      Effect.gen(function* () {
        const [started, interrupted] = [yield* Deferred.make<void>(), yield* Deferred.make<void>()]
        const work = Effect.zipRight(Deferred.succeed(started, undefined), Effect.never).pipe(
          Effect.onInterrupt(() => Deferred.succeed(interrupted, undefined)),
        )
        const wait = tool({
          name: "wait",
          description: "",
          effect: "read",
          input: Schema.Struct({}),
          handle: () => work,
        })
        const url = yield* serveOnHttp({ name: "test", tools: [wait] }, { port: 0, token })
        const client = new Client({ name: "test", version: "0" }, { versionNegotiation: { mode } })
        const requestInit = { headers: { authorization: `Bearer ${token}` } }
        yield* Effect.promise(() => client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit })))

        const cancel = new AbortController()
        const refused = expect(client.callTool({ name: "wait" }, { signal: cancel.signal })).rejects.toThrow()
        yield* started
        if (ending === "cancels") cancel.abort()
        else yield* Effect.promise(() => client.close())
        yield* Effect.promise(() => refused)
        yield* interrupted
      }),
    )
  }
}
