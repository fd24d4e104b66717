import { ForgeError } from "@muster/contracts"
import type { ForgeCall } from "@muster/core/forge/Forge"
import { isoTime } from "@muster/core/time"
import { Clock, Effect, Option, ParseResult, Schema } from "effect"

/** What the forges' HTTP APIs have in common: JSON, conditional reads, and what a status means. */

export interface Request {
  readonly method: "GET" | "POST" | "PATCH" | "PUT"
  /** From the API's root, without a leading slash. */
  readonly path: string
  readonly body?: object
  readonly etag?: string
}

export interface Reply {
  readonly status: number
  readonly headers: Headers
  readonly text: string
}

export interface Transport {
  readonly host: string
  /** What to do about a refused token. */
  readonly tokenAdvice: string
  /** Any status is a reply. */
  readonly send: (request: Request) => ForgeCall<Reply>
}

export interface Api {
  /** Fails unless the status is a success or one of `expected`. A rate limit or a refused token always fails. */
  readonly call: (request: Request, expected?: ReadonlyArray<number>) => ForgeCall<Reply>
  readonly decode: <A, I>(schema: Schema.Schema<A, I>, reply: Reply) => ForgeCall<A>
  readonly get: <A, I>(path: string, schema: Schema.Schema<A, I>) => ForgeCall<A>
  /** Undefined for what isn't there, or isn't for this token to see. */
  readonly find: <A, I>(path: string, schema: Schema.Schema<A, I>) => ForgeCall<A | undefined>
  readonly limited: (reply: Reply) => ForgeCall<never>
  readonly refused: (why: string) => ForgeError
}

export const PATIENCE = "2 minutes"
/** GitHub asks for this much where it names no time. */
const LEAST_PAUSE_MS = 60_000

const decodeMessage = Schema.decodeOption(
  Schema.parseJson(
    Schema.Struct({ message: Schema.String, errors: Schema.optional(Schema.NullOr(Schema.Array(Schema.Unknown))) }),
  ),
)
const hasMessage = Schema.is(Schema.Struct({ message: Schema.String }))

/** The forge's own words. A proxy's page of HTML is none. */
export const complaintOf = ({ status, text }: Reply): string =>
  Option.match(decodeMessage(text), {
    onNone: () => "",
    onSome: ({ message, errors }) =>
      [message, ...(errors ?? []).filter(hasMessage).map((one) => one.message)].join(": "),
  }) || `HTTP ${status}`

const resetOf = ({ headers }: Reply, now: number): number => {
  const after = headers.get("retry-after") ?? ""
  const reset = headers.get("x-ratelimit-remaining") === "0" ? Number(headers.get("x-ratelimit-reset")) * 1000 : NaN
  const named = [/^\d{1,9}$/.test(after) ? now + Number(after) * 1000 : Date.parse(after), reset]
  return named.find((time) => time > now) ?? now + LEAST_PAUSE_MS
}

export const makeApi = ({ host, tokenAdvice, send }: Transport): Api => {
  /** By path. A 304 costs nothing. */
  const kept = new Map<string, Reply>()

  const refused = (why: string): ForgeError =>
    new ForgeError({ kind: "token", message: `${host} refused the token (${why}). ${tokenAdvice}` })

  const limited = Effect.fnUntraced(function* (reply: Reply) {
    const retryAt = isoTime(resetOf(reply, yield* Clock.currentTimeMillis))
    return yield* new ForgeError({ kind: "passing", retryAt, message: `${host}'s rate limit holds until ${retryAt}.` })
  })

  const call = Effect.fnUntraced(function* (request: Request, expected: ReadonlyArray<number> = []) {
    const earlier = request.method === "GET" ? kept.get(request.path) : undefined
    const reply = yield* send({ ...request, etag: earlier?.headers.get("etag") ?? undefined })
    const { status, headers } = reply
    if (status === 304 && earlier !== undefined) return earlier
    if (
      status === 200 &&
      request.method === "GET" &&
      /json/.test(headers.get("content-type") ?? "") &&
      headers.has("etag")
    )
      kept.set(request.path, reply)
    if (status < 300) return reply

    const why = complaintOf(reply)
    if (status === 429 || (status === 403 && (headers.has("retry-after") || /rate limit/i.test(why))))
      return yield* limited(reply)
    if (status === 401 || (status === 403 && /scope|not accessible by|SAML/.test(why))) return yield* refused(why)
    if (expected.includes(status)) return reply
    const kind = status >= 500 || status === 408 ? "passing" : "lasting"
    return yield* new ForgeError({ kind, message: `${host} answered ${request.method} ${request.path}: ${why}` })
  })

  const decode = <A, I>(schema: Schema.Schema<A, I>, { text }: Reply): ForgeCall<A> =>
    Effect.mapError(Schema.decode(Schema.parseJson(schema))(text), (error) => {
      // The value itself may be a stranger's text.
      const place = ParseResult.ArrayFormatter.formatErrorSync(error)[0]?.path.join(".") || "the top"
      return new ForgeError({ kind: "lasting", message: `muster can't read ${host}'s answer, at ${place}.` })
    })

  return {
    call,
    decode,
    limited,
    refused,
    get: (path, schema) => Effect.flatMap(call({ method: "GET", path }), (reply) => decode(schema, reply)),
    find: (path, schema) =>
      Effect.flatMap(call({ method: "GET", path }, [403, 404, 405]), (reply) =>
        reply.status < 300 ? decode(schema, reply) : Effect.succeed(undefined),
      ),
  }
}

/** An ISO time, as epoch milliseconds. */
export const Time = Schema.transform(Schema.String, Schema.Number, { decode: Date.parse, encode: isoTime })

/** Either forge says null for some empty lists, and for entries that the token may not see. */
export const listOf = <A, I>(
  item: Schema.Schema<A, I>,
): Schema.Schema<ReadonlyArray<A>, ReadonlyArray<I | null> | null> =>
  Schema.transform(Schema.NullOr(Schema.Array(Schema.NullOr(item))), Schema.Array(Schema.typeSchema(item)), {
    decode: (items) => items?.filter((one) => one !== null) ?? [],
    encode: (items) => items,
  })

export const Numbered = Schema.Struct({ number: Schema.Int })
