import { type NodeMcpRequestHandler, toNodeHandler } from "@modelcontextprotocol/node"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { Json, parseJson } from "@muster/core"
import { Effect, type Scope } from "effect"
import { randomUUID } from "node:crypto"
import type { IncomingMessage, ServerResponse } from "node:http"
import { text } from "node:stream/consumers"
import { listen, type ListenError, type ListenOptions } from "../http/listen.ts"
import { makeServerFactory, reportError, type ServerDefinition } from "./server.ts"

const PATH = "/mcp"
const SESSION_HEADER = "mcp-session-id"

/**
 * Before protocol 2026-07-28 a client cancels in a request of its own, which the SDK hands to a new server that knows
 * of no call. So such clients get a session id, and cancelling drops that call's connection, which interrupts it.
 */
const withCancellation = (
  handle: NodeMcpRequestHandler,
): ((request: IncomingMessage, response: ServerResponse) => Promise<void>) => {
  const calls = new Map<string, ServerResponse>()
  return async (request, response) => {
    const body = parseJson(await text(request))
    const { id, method, params } = Json.object(body)
    const session = request.headers[SESSION_HEADER]
    const keyOf = (requestId: unknown): string => JSON.stringify([session, requestId])
    if (method === "initialize") response.setHeader(SESSION_HEADER, randomUUID())
    if (method === "notifications/cancelled") calls.get(keyOf(Json.object(params).requestId))?.destroy()
    if (method === "tools/call" && session !== undefined) {
      calls.set(keyOf(id), response)
      response.once("close", () => calls.delete(keyOf(id)))
    }
    await handle(request, response, body)
  }
}

/** Serves streamable HTTP until the scope closes, and gives the endpoint's URL. */
export const serveOnHttp = <R>(
  definition: ServerDefinition<R>,
  options: ListenOptions,
): Effect.Effect<string, ListenError, R | Scope.Scope> =>
  Effect.gen(function* () {
    const factory = yield* makeServerFactory(definition)
    const mcp = yield* Effect.acquireRelease(
      Effect.sync(() => createMcpHandler(factory, { onerror: reportError })),
      (handler) => Effect.promise(() => handler.close()),
    )
    const handle = withCancellation(toNodeHandler(mcp, { onerror: reportError }))
    const origin = yield* listen(options, (request, response) => {
      const [path] = (request.url ?? "").split("?")
      if (path === PATH || path === `${PATH}/`) handle(request, response).catch(reportError)
      else response.writeHead(404, { "content-type": "text/plain" }).end(`MCP is served at ${PATH}.\n`)
    })
    return origin + PATH
  })
