import { createHash, timingSafeEqual } from "node:crypto"
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http"

export const MAX_BODY_BYTES = 2 * 1024 * 1024

/** No request needs more, and parsers and schemas recurse. */
export const MAX_BODY_DEPTH = 64

export interface GuardOptions {
  readonly token: string
  /** Requests that need no token, such as those for the page's own files. The other guards still hold. */
  readonly isPublic?: (request: IncomingMessage) => boolean
  /** One more origin, at which a proxy of the user's passes requests on. */
  readonly publicUrl?: string
  /** Whether a bearer token that isn't `token` will do for this request. */
  readonly admits?: (offered: string, request: IncomingMessage, response: ServerResponse) => boolean
}

interface Refusal {
  readonly status: number
  readonly _tag: string
  readonly message: string
}

const FOREIGN_HOST = {
  status: 403,
  _tag: "Forbidden",
  message: "The Host header must be 127.0.0.1 or localhost, or that of --public-url.",
}
const FOREIGN_ORIGIN = { status: 403, _tag: "Forbidden", message: "Requests from other origins are refused." }
const NO_TOKEN = {
  status: 401,
  _tag: "Unauthorized",
  message: "Send `Authorization: Bearer TOKEN`, with the token in $MUSTER_HOME/token.",
}
const TOO_LARGE = { status: 413, _tag: "PayloadTooLarge", message: "A request body is limited to 2 MB." }
const TOO_DEEP = {
  status: 400,
  _tag: "InvalidInputError",
  message: `A request body can be nested ${MAX_BODY_DEPTH} levels deep at most.`,
}

/** Any port, so that a forwarded one works. A page that rebinds its own name to loopback fails this. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i

const digest = (text: string): Buffer => createHash("sha256").update(text).digest()

export const bearerOf = (authorization: string = ""): string => /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? ""

const hasToken = (request: IncomingMessage, response: ServerResponse, { token, admits }: GuardOptions): boolean => {
  const offered = bearerOf(request.headers.authorization)
  return offered !== "" && (timingSafeEqual(digest(offered), digest(token)) || !!admits?.(offered, request, response))
}

const check = (request: IncomingMessage, response: ServerResponse, options: GuardOptions): Refusal | undefined => {
  const { host = "", origin } = request.headers
  const { isPublic, publicUrl } = options
  const isLoopback = LOOPBACK_HOST.test(host)
  // Some proxies pass the Host on, and some put their target's in its place.
  if (!isLoopback && `https://${host.toLowerCase().replace(/:443$/, "")}` !== publicUrl) return FOREIGN_HOST
  // The port counts: a page on another local port is another program's.
  if (origin !== undefined && origin !== publicUrl && !(isLoopback && origin === `http://${host.toLowerCase()}`))
    return FOREIGN_ORIGIN
  if (!isPublic?.(request) && !hasToken(request, response, options)) return NO_TOKEN
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) return TOO_LARGE
  return undefined
}

const refuse = (request: IncomingMessage, response: ServerResponse, { status, ...error }: Refusal): void => {
  // The rest of the body is read and dropped: a client that is cut off while sending never sees the reason.
  request.resume()
  response.writeHead(status, {
    "content-type": "application/json",
    ...(status === NO_TOKEN.status && { "www-authenticate": "Bearer" }),
  })
  response.end(JSON.stringify(error))
}

const isTooDeep = (json: string): boolean => {
  let [depth, isInString] = [0, false]
  for (const [token] of json.matchAll(/\\.|["[\]{}]/g)) {
    if (token === '"') isInString = !isInString
    else if (!isInString && token.length === 1) depth += "[{".includes(token) ? 1 : -1
    if (depth > MAX_BODY_DEPTH) return true
  }
  return false
}

/** Reads a body up to the limit, and puts one that is acceptable back for the handler to read. */
const measure = (request: IncomingMessage, done: (refusal: Refusal | undefined) => void): void => {
  const chunks: Array<Buffer> = []
  let size = 0
  const take = (): void => {
    while (request.readableLength > 0) {
      const chunk: Buffer = request.read()
      chunks.push(chunk)
      size += chunk.length
    }
    const fits = size <= MAX_BODY_BYTES
    if (fits && !request.complete) return
    request.off("readable", take)
    const body = Buffer.concat(chunks)
    const refusal = !fits ? TOO_LARGE : isTooDeep(body.toString("latin1")) ? TOO_DEEP : undefined
    if (refusal === undefined) request.unshift(body)
    // The stream notices only on the next tick that its reader has left.
    process.nextTick(done, refusal)
  }
  request.on("readable", take)
}

/** Lets a request reach `handler` only with a known Host, no foreign Origin, the token, and a body within the limits. */
export const guard =
  (options: GuardOptions, handler: RequestListener): RequestListener =>
  (request, response) => {
    const refusal = check(request, response, options)
    const hasBody = "transfer-encoding" in request.headers || Number(request.headers["content-length"]) > 0
    const answer = (verdict: Refusal | undefined): void =>
      verdict ? refuse(request, response, verdict) : handler(request, response)
    if (refusal === undefined && hasBody) measure(request, answer)
    else answer(refusal)
  }
