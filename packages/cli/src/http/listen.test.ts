import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { chmodSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { type OutgoingHttpHeaders, request, type RequestListener } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { MAX_BODY_BYTES, MAX_BODY_DEPTH } from "./guard.ts"
import { listen } from "./listen.ts"
import { loadToken, tokenPath } from "./token.ts"

const token = "0123456789abcdef"
const authorization = `Bearer ${token}`

const countBytes: RequestListener = (incoming, response) => {
  let size = 0
  incoming.on("data", (chunk) => (size += chunk.length)).on("end", () => response.end(String(size)))
}
const server = listen({ port: 0, token, isPublic: ({ url }) => url === "/page" }, countBytes)

const post = (url: string, headers: OutgoingHttpHeaders, body: number | string = 0) =>
  Effect.async<{ status?: number; body: string }, Error>((resume) => {
    request(url, { method: "POST", headers }, async (response) => {
      resume(Effect.succeed({ status: response.statusCode, body: (await response.toArray()).join("") }))
    })
      .on("error", (error) => resume(Effect.fail(error)))
      .end(typeof body === "string" ? body : Buffer.alloc(body))
  })
const status = (...args: Parameters<typeof post>) => Effect.map(post(...args), (answer) => answer.status)

it.scopedLive("it listens on loopback alone, and names a port that is in use", () =>
  Effect.gen(function* () {
    const url = new URL(yield* server)
    expect(url.hostname).toBe("127.0.0.1")
    const error = yield* Effect.flip(listen({ port: Number(url.port), token }, countBytes))
    expect(error.message).toBe(`Port ${url.port} is in use. Choose another with --port.`)
  }),
)

it.scopedLive("only a public path is served without the token", () =>
  Effect.gen(function* () {
    const url = yield* server
    expect(yield* status(url, { authorization })).toBe(200)
    expect(yield* status(`${url}/page`, {})).toBe(200)
    expect(yield* status(url, {})).toBe(401)
    for (const wrong of ["Bearer", "Bearer 0123", `${authorization}0`, token]) {
      expect(yield* status(url, { authorization: wrong })).toBe(401)
    }
  }),
)

it.scopedLive("a foreign Host is refused, with the token or on a public path", () =>
  Effect.gen(function* () {
    const url = yield* server
    expect(yield* status(url, { authorization, host: "localhost:9000" })).toBe(200)
    for (const host of ["example.test", "localhost.example.test", "127.0.0.1.example.test:80"]) {
      expect(yield* status(url, { authorization, host })).toBe(403)
      expect(yield* status(`${url}/page`, { host })).toBe(403)
    }
  }),
)

it.scopedLive("a foreign Origin is refused, another local port included", () =>
  Effect.gen(function* () {
    const url = yield* server
    expect(yield* status(url, { authorization, origin: url })).toBe(200)
    for (const origin of ["https://example.test", "null", "http://127.0.0.1:1"]) {
      expect(yield* status(url, { authorization, origin })).toBe(403)
    }
  }),
)

it.scopedLive("a body is passed on whole up to 2 MB and refused beyond, whether or not its length is stated", () =>
  Effect.gen(function* () {
    const url = yield* server
    for (const headers of [{ authorization }, { authorization, "transfer-encoding": "chunked" }]) {
      for (const size of [5, MAX_BODY_BYTES]) {
        expect(yield* post(url, headers, size)).toEqual({ status: 200, body: String(size) })
      }
      const refused = yield* post(url, headers, MAX_BODY_BYTES + 1)
      expect(refused).toEqual({ status: 413, body: expect.stringContaining("2 MB") })
    }
  }),
)

it.scopedLive("a body that is nested too deeply is bad input, and brackets in a string are no nesting", () =>
  Effect.gen(function* () {
    const url = yield* server
    const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth)
    const bodies = [
      nested(MAX_BODY_DEPTH),
      JSON.stringify({ prompt: `"${nested(50_000)}` }),
      nested(MAX_BODY_DEPTH + 1),
      `{"path":"\\\\","prompt":${nested(50_000)}}`,
    ]
    expect(yield* Effect.forEach(bodies, (body) => status(url, { authorization }, body))).toEqual([200, 200, 400, 400])
  }),
)

it.scopedLive("the token is made once, kept private, and never empty", () =>
  Effect.gen(function* () {
    const scratch = mkdtempSync(join(tmpdir(), "muster-token-"))
    yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(scratch, { recursive: true })))
    const home = join(scratch, "home")
    const first = yield* loadToken(home)
    expect(readdirSync(home)).toEqual(["token"])
    expect(statSync(home).mode & 0o777).toBe(0o700)
    chmodSync(tokenPath(home), 0o644)
    expect(yield* loadToken(home)).toBe(first)
    expect(statSync(tokenPath(home)).mode & 0o777).toBe(0o600)
    writeFileSync(tokenPath(home), "\n")
    expect((yield* Effect.flip(loadToken(home))).message).toContain("holds no token")
  }),
)
