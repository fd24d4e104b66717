import { ForgeError } from "@muster/contracts"
import { Host } from "@muster/core"
import type { ForgeCall } from "@muster/core/forge/Forge"
import { Effect } from "effect"
import { reasonOf } from "../../systemErrors.ts"
import { PATIENCE, type Reply, type Transport } from "../api.ts"

export const fetchReply = (url: string, init: RequestInit = {}): ForgeCall<Reply> => {
  const unreachable = (why: string): ForgeError =>
    new ForgeError({ kind: "passing", message: `Can't reach ${new URL(url).host} (${why}).` })
  return Effect.tryPromise({
    try: async (signal) => {
      const response = await fetch(url, { ...init, signal })
      return { status: response.status, headers: response.headers, text: await response.text() }
    },
    catch: (error) => unreachable(reasonOf(error instanceof Error ? (error.cause ?? error) : error)),
  }).pipe(Effect.timeoutFail({ duration: PATIENCE, onTimeout: () => unreachable(`no answer in ${PATIENCE}`) }))
}

/** `site` comes from the settings alone, and `fetch` drops the token at a redirect to anywhere else. */
export const giteaTransport = Effect.fnUntraced(function* (site: string) {
  const token = (yield* Host).env.GITEA_TOKEN?.trim() ?? ""
  const tokenAdvice = `Set GITEA_TOKEN to a token from ${site}/user/settings/applications that can write issues and repositories, and read users and organizations.`
  // `fetch` would quote a header that it can't send.
  if (!/^[!-~]+$/.test(token)) return yield* new ForgeError({ kind: "token", message: tokenAdvice })
  const transport: Transport = {
    host: new URL(site).host,
    tokenAdvice,
    send: ({ method, path, body }) =>
      fetchReply(`${site}/api/v1/${path}`, {
        method,
        headers: { authorization: `token ${token}`, "content-type": "application/json" },
        body: body && JSON.stringify(body),
        // A redirect can turn a write into a read that succeeds.
        redirect: method === "GET" ? "follow" : "manual",
      }),
  }
  return transport
})
