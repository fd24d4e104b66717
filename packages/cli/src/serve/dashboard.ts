import { HttpApiBuilder, HttpServerError, HttpServerResponse } from "@effect/platform"
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer"
import { type FileError, MusterApi } from "@muster/contracts"
import { layerFleetMonitor, layerLiveConversations, layerSessionEvents } from "@muster/core"
import { Context, Effect, Layer, type Scope } from "effect"
import type { IncomingMessage } from "node:http"
import { listen, type ListenError } from "../http/listen.ts"
import { admitting, deviceHandlers } from "./deviceHandlers.ts"
import { Devices, type DevicesOptions, layerDevices } from "./Devices.ts"
import { indexHandlers, projectHandlers, sessionHandlers } from "./historyHandlers.ts"
import { liveHandlers, terminalHandlers } from "./liveHandlers.ts"
import { pageHandler } from "./page.ts"
import { withSafeJson } from "./replies.ts"
import { taskHandlers } from "./taskHandlers.ts"
import { mergingHandlers, workerHandlers } from "./workerHandlers.ts"

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
]

const HEADERS = new Map([
  ["content-security-policy", POLICY.join("; ")],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
  ["cache-control", "no-store"],
])

const layerApi = HttpApiBuilder.middlewareOpenApi({ path: "/api/openapi.json" }).pipe(
  Layer.provideMerge(HttpApiBuilder.api(MusterApi)),
  Layer.provide([
    workerHandlers,
    mergingHandlers,
    taskHandlers,
    sessionHandlers,
    projectHandlers,
    indexHandlers,
    liveHandlers,
    terminalHandlers,
    deviceHandlers,
  ]),
  Layer.provide([layerFleetMonitor, layerLiveConversations]),
  Layer.provide(layerSessionEvents),
  Layer.merge(Layer.mergeAll(HttpApiBuilder.Router.Live, HttpApiBuilder.Middleware.layer, NodeHttpServer.layerContext)),
)

export type DashboardServices = Exclude<Layer.Layer.Context<typeof layerApi>, Devices>

export interface DashboardOptions extends DevicesOptions {
  readonly port: number
  /** The folder of the built page. */
  readonly page: string
}

/** One test decides both who answers and whether the token is needed, so no spelling of a path gets round it. */
const isForPage = ({ url = "" }: IncomingMessage): boolean => !/^\/api([/?]|$)/.test(url)

/** Without this, a body that isn't JSON, an unknown route and a bug are each answered with an empty body. */
const explain = (defect: unknown): Effect.Effect<HttpServerResponse.HttpServerResponse> => {
  const answer = (
    status: number,
    _tag: string,
    message: string,
  ): Effect.Effect<HttpServerResponse.HttpServerResponse> =>
    HttpServerResponse.unsafeJson({ _tag, message }, { status })
  if (defect instanceof HttpServerError.RequestError) return answer(400, "InvalidInputError", "The body is not JSON.")
  if (defect instanceof HttpServerError.RouteNotFound) {
    return answer(404, "RouteNotFound", "No such route. /api/openapi.json lists them.")
  }
  const message = `${String(defect)}\nThis is a bug in muster.`
  return Effect.zipRight(Effect.logError(message), answer(500, "Defect", message))
}

/** Serves the page and its API until the scope closes, and gives their origin. */
export const serveDashboard = (
  options: DashboardOptions,
): Effect.Effect<string, FileError | ListenError, DashboardServices | Scope.Scope> =>
  Effect.gen(function* () {
    const page = yield* pageHandler(options.page)
    const services = yield* Layer.build(Layer.provideMerge(layerApi, layerDevices(options)))
    const api = yield* HttpApiBuilder.httpApp.pipe(
      Effect.flatMap((app) =>
        NodeHttpServer.makeHandler(withSafeJson(Effect.catchAllDefect(Effect.orDie(app), explain))),
      ),
      Effect.provide(services),
    )
    const admits = admitting(Context.get(services, Devices))
    return yield* listen({ ...options, isPublic: isForPage, admits }, (request, response) => {
      response.setHeaders(HEADERS)
      if (isForPage(request)) page(request, response)
      else api(request, response)
    })
  })
