import { spawn } from "node:child_process"
import { createHash } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer, text } from "node:stream/consumers"
import type { ForgeServer } from "./forgeHand.ts"
import { answerQuery, type GraphOptions } from "./github/graph.ts"
import { gitHubServer } from "./github/hand.ts"
import { operationOf } from "./github/openapi.ts"
import { LOGS, OPERATIONS } from "./github/rest.ts"
import { Refusal, SHOP, Shop, SITE } from "./github/Shop.ts"
import type { Sandbox } from "./sandbox.ts"

export { SHOP }

export interface Answer {
  readonly status: number
  readonly headers?: Readonly<Record<string, string>>
  readonly body?: unknown
}

/** A stand-in for GitHub on loopback, for the real `gh` and git. `self` owns dev/shop. */
export interface GitHub {
  /** For `handOn` and `freshHand`. */
  readonly server: ForgeServer
  /** Leads `gh` and git to it, as `self`. */
  readonly env: Readonly<Record<string, string>>
  /** Its state, for what the hand can't do. */
  readonly shop: Shop
  /** What the API's calls have cost so far: GraphQL by GitHub's formula, and one for each of REST but a 304. */
  readonly points: () => number
  /** Gives this answer to every call of the API, until it is given undefined. `drop` closes the connection. */
  readonly fail: (answer: Answer | "drop" | undefined) => void
  /** The address of the first pull request. */
  readonly url: string
  /** Gives the project dev/shop as its origin. Gives that bare repository's path. */
  readonly addRemotes: (box: Sandbox) => Promise<string>
  /** Throws if a request or a reply didn't fit GitHub's published schemas. */
  readonly close: () => void
}

const loginIn = (shop: Shop, authorization: string = ""): string | undefined => {
  const [scheme, value = ""] = authorization.split(" ")
  const [, login = ""] = /token-of-(\w+)$/.exec(scheme === "Basic" ? atob(value) : value) ?? []
  return login in shop.permissions ? login : undefined
}

/** Anyone may fetch. A push takes the token of someone who can write. */
async function serveGit(shop: Shop, request: IncomingMessage, url: URL): Promise<Answer> {
  const login = loginIn(shop, request.headers.authorization)
  if (url.href.endsWith("git-receive-pack")) {
    if (login === undefined) return { status: 401, headers: { "www-authenticate": "Basic" } }
    if (!url.pathname.startsWith(`/${login}/`) && !(url.pathname.startsWith(`/${SHOP}`) && shop.canWrite(login)))
      return { status: 403 }
  }
  const env = {
    ...shop.env,
    GIT_PROJECT_ROOT: shop.root,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: login,
    REQUEST_METHOD: request.method,
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
  }
  const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] })
  request.pipe(backend.stdin)
  const output = await buffer(backend.stdout)
  const end = output.indexOf("\r\n\r\n")
  const lines = output.subarray(0, end).toString().split("\r\n")
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")))
  return { status: parseInt(Status), headers, body: output.subarray(end + 4) }
}

function serveRest(shop: Shop, viewer: string, method: string, url: URL, body: unknown): Answer {
  const { id, params, reply } = operationOf(method, url, body)
  const operation = OPERATIONS[id]
  if (operation === undefined) throw new Error(`The stand-in has no ${id}.`)
  try {
    if (!shop.repositories.has(`${params.owner}/${params.repo}`)) throw new Refusal(404, "Not Found")
    const [status, given] = operation({ shop, viewer, params, body })
    return status === 302 ? { status, headers: { location: String(given) } } : { status, body: reply(status, given) }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    return { status: error.status, body: reply(error.status, { message: error.message }) }
  }
}

function send(response: ServerResponse, { status, headers, body = "" }: Answer): void {
  const isJson = typeof body === "object" && !Buffer.isBuffer(body)
  response.writeHead(status, { ...(isJson && { "content-type": "application/json; charset=utf-8" }), ...headers })
  response.end(isJson ? JSON.stringify(body) : body)
}

/** A small `pageSize` makes short lists take several pages. */
export async function startGitHub({ pageSize = 100, lacks = [] }: Partial<GraphOptions> = {}): Promise<GitHub> {
  const shop = new Shop(mkdtempSync("/tmp/muster-github-"))
  const violations: Array<unknown> = []
  let points = 0
  let failure: Answer | "drop" | undefined

  const answer = async (request: IncomingMessage): Promise<Answer | "drop"> => {
    // As a proxy it is given whole addresses. The hand asks it directly.
    const url = new URL(request.url ?? "", "http://api.github.localhost")
    if (url.origin === SITE) return serveGit(shop, request, url)
    if (url.origin === LOGS) return { status: 200, body: shop.checks.find(({ id }) => url.pathname === `/${id}`)?.log }
    const [viewer, sent] = [loginIn(shop, request.headers.authorization), await text(request)]
    if (failure !== undefined) return failure
    if (viewer === undefined) return { status: 401, body: { message: "Bad credentials" } }
    const body = sent === "" ? undefined : JSON.parse(sent)
    shop.forgetTips()
    if (url.pathname === "/graphql") {
      const result = answerQuery(shop, viewer, body, { pageSize, lacks })
      points += result.points
      return { status: 200, body: result.body }
    }
    const reply = serveRest(shop, viewer, request.method ?? "", url, body)
    const etag = `W/"${createHash("sha1").update(JSON.stringify(reply)).digest("hex")}"`
    if (request.headers["if-none-match"] === etag) return { status: 304 }
    points++
    return { ...reply, headers: { ...reply.headers, etag } }
  }

  const listener = createServer(async (request, response) => {
    const reply = await answer(request).catch((error): Answer => {
      violations.push(error)
      return { status: 400, body: { message: String(error) } }
    })
    if (reply === "drop") response.destroy()
    else send(response, reply)
  }).listen(0, "127.0.0.1")
  await once(listener, "listening")

  // gh speaks plain HTTP to this one host, and the proxy is the stand-in. Agents go past it to their model.
  const proxy = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`
  const tokenOf: ForgeServer["tokenOf"] = (person) => `token-of-${person === "self" ? "dev" : person}`
  const envOf: ForgeServer["envOf"] = (person) => ({
    GH_HOST: "github.localhost",
    GH_TOKEN: tokenOf(person),
    GH_TELEMETRY: "false",
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    http_proxy: proxy,
    NO_PROXY: "127.0.0.1",
  })
  const config = { forges: { work: { kind: "github", url: SITE } } } as const
  return {
    server: gitHubServer(proxy, { url: SITE, root: shop.root, tokenOf, envOf, config }),
    env: envOf("self"),
    shop,
    points: () => points,
    fail: (next) => void (failure = next),
    url: `${SITE}/${SHOP}/pull/1`,
    addRemotes: async (box) => {
      const remote = shop.pathOf(SHOP)
      await box.git("push", remote, "main")
      await box.git("remote", "add", "origin", `${SITE.replace("://", `://git:${tokenOf("self")}@`)}/${SHOP}.git`)
      for (const [key, value] of Object.entries(config.forges.work))
        await box.muster("config", "set", `forges.work.${key}`, value)
      return remote
    },
    close: () => {
      listener.close().closeAllConnections()
      rmSync(shop.root, { recursive: true, force: true })
      if (violations.length > 0) throw new AggregateError(violations, violations.join("\n"))
    },
  }
}
