import { FetchHttpClient, HttpApiClient, HttpClient, HttpClientRequest } from "@effect/platform"
import { MusterApi, type Notice } from "@muster/contracts"
import { Effect, type Either } from "effect"
import { authorization } from "./token.ts"

export interface Failure extends Notice {
  readonly _tag: string
}

export type Request<A> = Effect.Effect<A, Failure>

/** The client derived from the API's description. */
export const api = Effect.runSync(
  HttpApiClient.make(MusterApi, {
    transformClient: HttpClient.mapRequest((request) =>
      HttpClientRequest.setHeader(request, "authorization", authorization()),
    ),
  }).pipe(Effect.provide(FetchHttpClient.layer)),
)

const UNREACHABLE = "The server can't be reached. Start it again with `muster serve`."

/** The server's answer didn't come, or something in between gave one, so the request may or may not have run. */
export const isUnanswered = ({ _tag }: Failure): boolean =>
  ["RequestError", "ResponseError", "ParseError"].includes(_tag)

export type Outcome<A> = Either.Either<A, Notice>

/** A request's answer, or why there is none in words for the reader. */
export const outcomeOf = <A>(request: Request<A>): Effect.Effect<Outcome<A>> =>
  Effect.either(
    Effect.mapError(request, ({ _tag, message, advice }) => ({
      message: _tag === "RequestError" ? UNREACHABLE : message,
      advice,
    })),
  )

export const call = <A>(request: Request<A>): Promise<Outcome<A>> => Effect.runPromise(outcomeOf(request))
