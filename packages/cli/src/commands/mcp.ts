import { SessionIndex, Settings, Workers } from "@muster/core"
import type { BaseServices } from "@muster/node/base"
import { layerBacklog } from "@muster/node/tasks/backlog"
import { Context, Effect, Layer, Schedule, Schema, type Scope, Stream } from "effect"
import { loadToken, tokenPath } from "../http/token.ts"
import { type ServerDefinition, serveOnStdio } from "../mcp/server.ts"
import { makeTeamServer } from "../mcp/team.ts"
import { commandOn, type Failure, type OutputOptions, remark, show } from "../output/run.ts"

export interface McpOptions extends OutputOptions {
  readonly http?: boolean
  readonly port: number
}

const Listening = Schema.Struct({ url: Schema.String, token: Schema.String })

const serveHttp = <R>(
  server: ServerDefinition<R>,
  options: McpOptions,
): Effect.Effect<never, Failure, R | Settings | Scope.Scope> =>
  Effect.gen(function* () {
    const { serveOnHttp } = yield* Effect.promise(() => import("../mcp/http.ts"))
    const { home } = yield* Settings
    const token = yield* loadToken(home)
    const url = yield* serveOnHttp(server, { port: options.port, token })
    yield* show(options, Listening, { url, token }, () => `Serving MCP at ${url}\nBearer token: ${tokenPath(home)}`)
    return yield* Effect.never
  })

/** Between calls too, changes are logged as they happen and the `notify` command runs. */
const keepWatch = Effect.flatMap(Workers, (workers) => Stream.runDrain(workers.watch({ machine: null }))).pipe(
  Effect.tapError(({ message }) => remark(`Can't watch the workers: ${message}`)),
  Effect.retry(Schedule.spaced("30 seconds")),
)

/** The first call opens the index, which then stays open with the server. Cancelling that call doesn't undo it. */
const layerLateIndex = Layer.scoped(
  SessionIndex,
  Effect.gen(function* () {
    const open = Effect.promise(() => import("@muster/node/sessionIndex")).pipe(
      Effect.flatMap(({ layerSessionIndex }) => Layer.build(layerSessionIndex)),
      Effect.map(Context.get(SessionIndex)),
      Effect.provide(yield* Effect.context<BaseServices | Scope.Scope>()),
    )
    return SessionIndex.of(Effect.serviceFunctions(Effect.uninterruptible(yield* Effect.cached(open))))
  }),
)

export const mcp = commandOn(Layer.provideMerge(layerLateIndex, layerBacklog()))(function* (options: McpOptions) {
  const server = makeTeamServer()
  yield* Effect.forkScoped(keepWatch)
  yield* options.http ? serveHttp(server, options) : serveOnStdio(server)
})
