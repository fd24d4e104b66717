import type { ProcessError } from "@muster/contracts"
import { Context, type Effect } from "effect"

export interface LocalServer {
  readonly port: number
  readonly user: string
  readonly password: string
}

/** Talks to an agent's own server on 127.0.0.1, and to nothing else. */
export class LocalHttp extends Context.Tag("muster/LocalHttp")<
  LocalHttp,
  {
    /** A port that is free now, and a password that nobody can guess. */
    readonly reserve: Effect.Effect<Omit<LocalServer, "user">, ProcessError>
    /** A GET or, with a body, a POST of JSON. Any status is a result. It waits until it is interrupted. */
    readonly request: (
      server: LocalServer,
      path: string,
      body?: object,
    ) => Effect.Effect<{ readonly status: number; readonly text: string }, ProcessError>
  }
>() {}
