import { Data, Effect, type Scope } from "effect"
import { createServer, type RequestListener, type Server } from "node:http"
import { guard, type GuardOptions } from "./guard.ts"

export class ListenError extends Data.TaggedError("ListenError")<{ readonly message: string }> {}

export interface ListenOptions extends GuardOptions {
  /** 0 takes any free port. */
  readonly port: number
}

const LOOPBACK = "127.0.0.1"

const open = (server: Server, port: number): Effect.Effect<void, ListenError> =>
  Effect.async((resume) => {
    server.once("error", (error: NodeJS.ErrnoException) => {
      const cause = error.code === "EADDRINUSE" ? "is in use" : `can't be opened (${error.message})`
      resume(new ListenError({ message: `Port ${port} ${cause}. Choose another with --port.` }))
    })
    server.listen(port, LOOPBACK, () => resume(Effect.void))
  })

const close = (server: Server): Effect.Effect<void> =>
  Effect.async((resume) => {
    server.close(() => resume(Effect.void))
    server.closeAllConnections()
  })

/** Serves `handler` on loopback, behind every guard, until the scope closes. Gives `http://127.0.0.1:PORT`. */
export const listen = (
  options: ListenOptions,
  handler: RequestListener,
): Effect.Effect<string, ListenError, Scope.Scope> =>
  Effect.gen(function* () {
    const server = createServer(guard(options, handler))
    yield* Effect.acquireRelease(open(server, options.port), () => close(server))
    const bound = server.address()
    if (bound === null || typeof bound === "string") return yield* Effect.dieMessage("A TCP server has no port.")
    return `http://${bound.address}:${bound.port}`
  })
