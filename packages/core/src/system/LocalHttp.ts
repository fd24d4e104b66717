import { ProcessError } from "@muster/contracts"
import { Context, Effect } from "effect"

export interface LocalServer {
  readonly port: number
  readonly user: string
  readonly password: string
}

export interface LocalHttpService {
  /** A port that is free now, and a password that nobody can guess. */
  readonly reserve: Effect.Effect<Omit<LocalServer, "user">, ProcessError>
  /** A GET or, with a body, a POST of JSON. Any status is a result. It waits until it is interrupted. */
  readonly request: (
    server: LocalServer,
    path: string,
    body?: object,
  ) => Effect.Effect<{ readonly status: number; readonly text: string }, ProcessError>
}

const missing = Effect.suspend(() => new ProcessError({ message: "This process has no layer for LocalHttp." }))

/** Talks to an agent's own server on 127.0.0.1, and to nothing else. Only such agents need a layer for it. */
export class LocalHttp extends Context.Reference<LocalHttp>()("muster/LocalHttp", {
  defaultValue: (): LocalHttpService => ({ reserve: missing, request: () => missing }),
}) {}
