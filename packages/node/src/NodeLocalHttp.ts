import { ProcessError } from "@muster/contracts"
import { LocalHttp } from "@muster/core/system/LocalHttp"
import { Effect, Layer } from "effect"
import { reasonOf } from "./systemErrors.ts"

type Service = typeof LocalHttp.Service

const HOST = "127.0.0.1"

const attempt = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, ProcessError> =>
  Effect.tryPromise({ try: body, catch: (cause) => new ProcessError({ message: reasonOf(cause) }) })

const reserve: Service["reserve"] = attempt(async () => {
  const { once } = process.getBuiltinModule("node:events")
  const server = process.getBuiltinModule("node:net").createServer().listen(0, HOST)
  await once(server, "listening")
  const address = server.address()
  await once(server.close(), "close")
  return { port: typeof address === "object" && address ? address.port : 0, password: crypto.randomUUID() }
})

const request: Service["request"] = ({ port, user, password }, path, body) =>
  attempt(async (signal) => {
    const http = process.getBuiltinModule("node:http")
    const method = body ? "POST" : "GET"
    const headers = { "content-type": "application/json" }
    // An agent of its own takes no proxy from the environment, and leaves no socket open.
    const options = { host: HOST, port, path, method, headers, auth: `${user}:${password}`, agent: false, signal }
    return new Promise((resolve, reject) => {
      const sent = http.request(options, (response) => {
        const { text } = process.getBuiltinModule("node:stream/consumers")
        text(response).then((text) => resolve({ status: response.statusCode ?? 0, text }), reject)
      })
      sent.on("error", reject).end(body && JSON.stringify(body))
    })
  })

/** Node's network modules load at the first call. */
export const layerLocalHttp: Layer.Layer<LocalHttp> = Layer.succeed(LocalHttp, { reserve, request })
