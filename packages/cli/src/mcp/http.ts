import { toNodeHandler } from "@modelcontextprotocol/node"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { Effect, type Scope } from "effect"
import { listen, type ListenError, type ListenOptions } from "../http/listen.ts"
import { makeServerFactory, reportError, type ServerDefinition } from "./server.ts"

const PATH = "/mcp"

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
    const handle = toNodeHandler(mcp, { onerror: reportError })
    const origin = yield* listen(options, (request, response) => {
      const [path] = (request.url ?? "").split("?")
      if (path === PATH || path === `${PATH}/`) handle(request, response).catch(reportError)
      else response.writeHead(404, { "content-type": "text/plain" }).end(`MCP is served at ${PATH}.\n`)
    })
    return origin + PATH
  })
