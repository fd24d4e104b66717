import { FetchHttpClient, FileSystem, HttpApi, HttpApiClient } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import {
  type Backlog,
  MusterApi,
  SessionId,
  TaskStoreError,
  TerminalError,
  type Worker,
  WorkerId,
} from "@muster/contracts"
import {
  EventLog,
  layerAgents,
  layerAgentSessionScanner,
  layerConversations,
  LiveTerminals,
  Machines,
  Merging,
  newRecord,
  ProcessTracker,
  SessionIndex,
  SessionRegistry,
  Tasks,
  Workers,
} from "@muster/core"
import { Host, layerFileLockMemory, layerFilesMemory, layerProjectCatalogMemory } from "@muster/core/testing/index"
import { layerSessionRegistryMemory, layerSettingsMemory } from "@muster/core/testing/index"
import { Effect, Layer, Queue, Stream } from "effect"
import { createParser, type EventSourceMessage } from "eventsource-parser"
import { type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http"
import { fileURLToPath } from "node:url"
import { serveDashboard } from "./dashboard.ts"

const token = "0123456789abcdef"
const authorization = `Bearer ${token}`
const page = fileURLToPath(new URL("../../web", import.meta.url))
const [OUTSIDE, OWNED] = ["11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"]
const FOLDER = "/home/dev/.claude/projects/-home-dev-shop"

const layerWith = (watch: Stream.Stream<ReadonlyArray<Worker>, TerminalError>) =>
  Layer.mergeAll(layerAgentSessionScanner(), layerConversations).pipe(
    Layer.provideMerge(
      Layer.mergeAll(
        Layer.mock(Workers, { watch: () => watch, discover: Effect.succeed([]) }),
        Layer.mock(SessionIndex, {}),
        Layer.mock(Tasks, {}),
        Layer.mock(Merging, {}),
        Layer.mock(LiveTerminals, {}),
        Layer.mock(Machines, { all: Effect.succeed([]) }),
        Layer.mock(ProcessTracker, {}),
        layerSessionRegistryMemory,
        layerProjectCatalogMemory(),
        layerFilesMemory,
        layerFileLockMemory,
        layerSettingsMemory(),
        layerAgents(),
        Host.layerMemory(),
      ),
    ),
  )
const layer = layerWith(Stream.concat(Stream.make([]), Stream.never))
const server = serveDashboard({ port: 0, token, page })

/** `path` goes out exactly as it is written. */
const open = (
  origin: string,
  path: string,
  headers: OutgoingHttpHeaders = { authorization },
  method = "GET",
  body = "",
) =>
  Effect.async<IncomingMessage, Error>((resume) => {
    request(origin, { path, method, headers }, (response) => resume(Effect.succeed(response)))
      .on("error", (error) => resume(Effect.fail(error)))
      .end(body)
  })

const call = (...args: Parameters<typeof open>) =>
  Effect.flatMap(open(...args), (response) =>
    Effect.promise(async () => {
      const text = (await response.toArray()).join("")
      return { status: response.statusCode, headers: response.headers, text, json: () => JSON.parse(text) }
    }),
  )

/** Gives a function that waits for the next event of a name. */
const listenTo = (response: IncomingMessage) =>
  Effect.map(Queue.unbounded<EventSourceMessage>(), (queue) => {
    const parser = createParser({ onEvent: (event) => queue.unsafeOffer(event) })
    response
      .setEncoding("utf8")
      .on("data", parser.feed)
      .on("error", () => queue.unsafeOffer({ event: "end", data: "" }))
    return (name: string, holding = "") =>
      Effect.repeat(queue.take, { until: ({ event, data }) => event === name && data.includes(holding) })
  })

const say = (sessionId: string, ...prompts: Array<string>) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const lines = prompts.map((content) => {
      const entry = {
        type: "user",
        sessionId,
        uuid: content,
        cwd: "/home/dev/shop",
        message: { role: "user", content },
      }
      return `${JSON.stringify(entry)}\n`
    })
    yield* fs.makeDirectory(FOLDER, { recursive: true })
    yield* fs.writeFileString(`${FOLDER}/${sessionId}.jsonl`, lines.join(""), { flag: "a" })
  })

const append = (type: string, data = {}) =>
  Effect.flatMap(EventLog, (log) => log.append([{ type, worker_id: null, data }]))

it.scopedLive("every route of the API needs the token, and is in the OpenAPI document", () =>
  Effect.gen(function* () {
    const origin = yield* server
    const routes: Array<[string, string]> = []
    HttpApi.reflect(MusterApi, {
      onGroup: () => {},
      onEndpoint: ({ endpoint }) => routes.push([endpoint.method, endpoint.path]),
    })
    expect(routes).toContainEqual(["POST", "/api/workers/:id/send"])
    const { paths } = (yield* call(origin, "/api/openapi.json")).json()
    for (const [method, path] of routes) expect(paths[path.replace(":id", "{id}")]).toHaveProperty(method.toLowerCase())
    for (const [method, path] of [...routes, ["GET", "/api/openapi.json"], ["GET", `/api/fleet?token=${token}`]]) {
      expect((yield* open(origin, path!, { cookie: `token=${token}` }, method)).statusCode, path).toBe(401)
    }
    const client = yield* Effect.provide(HttpApiClient.make(MusterApi, { baseUrl: origin }), FetchHttpClient.layer)
    expect(yield* Effect.flip(client.live.fleet())).toMatchObject({ _tag: "Unauthorized" })
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("a long conversation is streamed as the same document, and no reply holds a raw control", () =>
  Effect.gen(function* () {
    const origin = yield* server
    yield* say(OUTSIDE, ...Array.from({ length: 100 }, (_, at) => `${at} \x9b2J ${"word ".repeat(14_000)}`))
    const path = `/api/sessions/${OUTSIDE}/conversation`
    for (const query of ["?", `?from=claude-${OUTSIDE.slice(0, 8)}-7&`]) {
      const [streamed, whole] = [yield* call(origin, path + query), yield* call(origin, `${path}${query}last=100`)]
      expect([streamed, whole].map(({ headers }) => headers["transfer-encoding"])).toEqual(["chunked", undefined])
      expect(streamed.json().messages.at(-1).content).toMatch(/^99 \x9b/)
      expect(streamed.json()).toEqual(whole.json())
      expect([streamed, whole].map(({ text }) => text.includes("\x9b"))).toEqual([false, false])
    }
    expect((yield* call(origin, `/api/sessions/${OWNED}/conversation`)).status).toBe(404)
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("no spelling of a path reaches the API without the token, or any file but the page's", () =>
  Effect.gen(function* () {
    const origin = yield* server
    const html = (yield* call(origin, "/", {})).text
    expect(html).toContain('<div id="root">')
    for (const path of [
      "//api/fleet",
      "/API/fleet",
      "/%61pi/fleet",
      "/x/../api/fleet",
      "/../package.json",
      "/vite.config.ts",
    ]) {
      expect((yield* call(origin, path, {})).text, path).toBe(html)
    }
    expect((yield* call(origin, "/assets/../index.html", {})).status).toBe(404)
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("a foreign Host, a foreign Origin and a large body are refused, even with the token", () =>
  Effect.gen(function* () {
    const origin = yield* server
    expect((yield* call(origin, "/api/fleet")).status).toBe(200)
    expect((yield* call(origin, "/api/fleet", { authorization, host: "example.test" })).status).toBe(403)
    expect((yield* call(origin, "/api/fleet", { authorization, origin: "http://example.test" })).status).toBe(403)
    expect((yield* call(origin, "/api/workers", { authorization }, "POST", "x".repeat(3e6))).status).toBe(413)
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("the page may load nothing from elsewhere, run no inline script, and be framed by nobody", () =>
  Effect.gen(function* () {
    const { headers } = yield* call(yield* server, "/workers/abc", {})
    const policy = String(headers["content-security-policy"])
    expect(policy.split("; ")).toEqual(
      expect.arrayContaining(["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"]),
    )
    expect(policy).not.toMatch(/unsafe|\*|data:|http/)
    expect(headers).not.toHaveProperty("set-cookie")
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("an id is looked up, and never taken for a path", () =>
  Effect.gen(function* () {
    const origin = yield* server
    yield* say(OUTSIDE, "hello")
    expect((yield* call(origin, `/api/sessions/${OUTSIDE}/conversation`)).status).toBe(200)
    for (const id of [`${FOLDER}/${OUTSIDE}.jsonl`, `../-home-dev-shop/${OUTSIDE}`]) {
      const { status, json } = yield* call(origin, `/api/sessions/${encodeURIComponent(id)}/conversation`)
      expect([status, json()._tag]).toEqual([404, "SessionNotFoundError"])
    }
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("a body or a parameter that makes no sense is a 400 that says why", () =>
  Effect.gen(function* () {
    const origin = yield* server
    const headers = { authorization, "content-type": "application/json" }
    const answers = [
      yield* call(origin, "/api/workers/a/approve", headers, "POST", "{}"),
      yield* call(origin, "/api/workers/a/send", headers, "POST", "{broken"),
      yield* call(origin, "/api/sessions?limit=-1"),
    ]
    expect((yield* call(origin, "/api/nothing")).json().message).toContain("/api/openapi.json")
    expect(answers.map(({ status }) => status)).toEqual([400, 400, 400])
    expect(answers.map(({ json }) => json().message)).toEqual(
      ["request", "JSON", "limit"].map((word) => expect.stringContaining(word)),
    )
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("a worker's session has events and a lastEventAt, and an outside one has neither", () =>
  Effect.gen(function* () {
    const origin = yield* server
    yield* Effect.all([say(OUTSIDE, "hello"), say(OWNED, "hello")])
    const record = newRecord({
      session_id: WorkerId.make("0000aaaa"),
      created_at: new Date().toISOString(),
      agent_session_id: SessionId.make(OWNED),
    })
    yield* (yield* SessionRegistry).update(() => Effect.succeed([{ type: "worker_started", record }]))

    const eventsOf = (id: string) => Effect.map(call(origin, `/api/sessions/${id}/events`), ({ json }) => json().events)
    const [started] = yield* eventsOf(OWNED)
    expect(started.type).toBe("worker_started")
    expect(yield* eventsOf(OUTSIDE)).toEqual([])
    const conversationMtimeNs = expect.stringMatching(/^\d{19}$/)
    expect((yield* call(origin, "/api/sessions")).json().sessions).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ id: OWNED, workerId: "0000aaaa", lastEventAt: started.ts, conversationMtimeNs }),
        expect.objectContaining({ id: OUTSIDE, workerId: null, lastEventAt: null, conversationMtimeNs }),
      ]),
    )
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("a conversation's end is the same from the server's copy as from the file, however it has grown", () =>
  Effect.gen(function* () {
    const origin = yield* server
    const read = (query: string) =>
      Effect.map(call(origin, `/api/sessions/${OUTSIDE}/conversation${query}`), ({ json }) => json())
    for (const [round, count] of [3, 1, 0, 49, 50, 51, 120, 2].entries()) {
      yield* say(OUTSIDE, ...Array.from({ length: count }, (_, at) => `prompt ${round}.${at}`))
      const [end, { messages }] = [yield* read("?last=50"), yield* read("")]
      expect([end.earlier, end.messages]).toEqual([Math.max(0, messages.length - 50), messages.slice(-50)])
    }
    yield* (yield* FileSystem.FileSystem).remove(`${FOLDER}/${OUTSIDE}.jsonl`)
    yield* say(OUTSIDE, "afresh")
    expect(yield* read("?last=50")).toMatchObject({ earlier: 0, messages: [{ content: "afresh" }] })
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("the stream resumes after Last-Event-ID, with no gap and no repeat", () =>
  Effect.gen(function* () {
    const origin = yield* server
    yield* append("before")
    const first = yield* open(origin, "/api/stream")
    const { id } = yield* (yield* listenTo(first))("fleet")
    first.destroy()
    yield* append("missed")

    const next = yield* listenTo(yield* open(origin, "/api/stream", { authorization, "last-event-id": id }))
    expect(JSON.parse((yield* next("log")).data).event.type).toBe("missed")
    const [live] = yield* append("live")
    expect((yield* next("log")).id).toBe(String(live!.seq))
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("the backlog comes at each change, and a store that can't be read is answered with its error", () =>
  Effect.gen(function* () {
    const [idle, running] = [false, true].map((running) => ({ tasks: [], running, lastRun: null }))
    const gone = new TaskStoreError({ message: "The database is gone.", isPassing: true })
    let backlog: Effect.Effect<Backlog, TaskStoreError> = Effect.succeed(idle!)
    const watch = () => Stream.concat(Stream.make(idle!, running!), Stream.fail(gone))
    const origin = yield* Effect.provide(server, Layer.mock(Tasks, { backlog: () => backlog, watch }))
    const sent = [idle, running].map((one) => `data: ${JSON.stringify(one)}\n\n`)
    expect((yield* call(origin, "/api/backlog")).text).toBe(sent.join(""))
    backlog = gone
    const refused = yield* call(origin, "/api/backlog")
    expect([refused.status, refused.json().message]).toEqual([500, gone.message])
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("the log is read no faster than a stalled client takes it, and others are served meanwhile", () =>
  Effect.gen(function* () {
    const log = yield* EventLog
    const [event] = yield* append("large", { padding: "x".repeat(2 ** 20) })
    const taken: Array<{ count: number }> = []
    const follow = () => {
      const reader = { count: 0 }
      taken.push(reader)
      return Stream.repeatEffect(Effect.sync(() => ({ ...event!, type: `large-${++reader.count}` })))
    }
    const origin = yield* Effect.provideService(server, EventLog, { ...log, follow })
    const stalled = yield* open(origin, "/api/stream")
    stalled.on("error", () => {})
    yield* (yield* listenTo(yield* open(origin, "/api/stream")))("log", '"large-60"')
    // What it has been sent fits in the kernel's socket buffers.
    expect(taken[0]!.count).toBeLessThan(30)
  }).pipe(Effect.provide(layer)),
)

it.scopedLive("trouble with the workers is reported in the fleet, whose sessions still show", () =>
  Effect.gen(function* () {
    yield* say(OUTSIDE, "hello")
    const next = yield* listenTo(yield* open(yield* server, "/api/stream"))
    const { fleet } = JSON.parse((yield* next("fleet", '"lastWords":"hello"')).data)
    expect(fleet.problems).toEqual(["tmux refused."])
  }).pipe(Effect.provide(layerWith(Stream.fail(new TerminalError({ message: "tmux refused." }))))),
)
