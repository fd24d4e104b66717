import { ProcessError } from "@muster/contracts"
import { Effect } from "effect"
import type { Environment } from "../../system/Host.ts"
import { parseJson } from "../../system/lines.ts"
import { LocalHttp, type LocalServer } from "../../system/LocalHttp.ts"
import { optionValue } from "../options.ts"

/** The HTTP server within OpenCode's terminal UI. It answers in milliseconds, once it has started. */

const PATIENCE = "10 seconds"

/** Its port is on its command line, and its password only in its environment. Without a port it has no server. */
export const serverOf = (argv: ReadonlyArray<string>, env: Environment): LocalServer | undefined => {
  const port = Number(optionValue(argv, /^--port$/))
  const [user, password] = [env.OPENCODE_SERVER_USERNAME ?? "opencode", env.OPENCODE_SERVER_PASSWORD ?? ""]
  return port > 0 ? { port, user, password } : undefined
}

/** The JSON of the answer. Undefined for what doesn't exist. */
export const ask = (
  server: LocalServer,
  path: string,
  body?: object,
): Effect.Effect<unknown, ProcessError, LocalHttp> =>
  Effect.flatMap(LocalHttp, ({ request }) => request(server, path, body)).pipe(
    Effect.interruptible,
    Effect.timeoutFail({ duration: PATIENCE, onTimeout: () => ({ message: `nothing in ${PATIENCE}` }) }),
    Effect.flatMap(({ status, text }) =>
      status < 300 || (status === 404 && !body)
        ? Effect.succeed(status === 404 ? undefined : parseJson(text))
        : Effect.fail({ message: `${status} ${text.slice(0, 300)}`.trim() }),
    ),
    Effect.mapError(({ message }) => new ProcessError({ message: `OpenCode did not answer ${path} (${message}).` })),
  )
