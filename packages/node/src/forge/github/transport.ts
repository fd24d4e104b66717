import { ForgeError } from "@muster/contracts"
import { Host, ProcessLauncher, type ProgramOutput } from "@muster/core"
import type { ForgeCall } from "@muster/core/forge/Forge"
import { Effect } from "effect"
import { PATIENCE, type Reply, type Request, type Transport } from "../api.ts"

/** Whatever the user's own settings, gh prints the reply as it came, and no request with its token. */
const PLAIN = {
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  GH_FORCE_TTY: "",
  CLICOLOR_FORCE: "0",
  GH_DEBUG: "0",
}

const NOT_LOGGED_IN = 4
/** gh 2.102 prints no coloured log without this, and gh 2.23 doesn't know it. */
const ALLOW_ESCAPES = "--allow-escape-sequences"

/** gh exits 1 for an error's status and for errors of GraphQL, and says which. Any other failure cut the reply short. */
const replyOf = ({ exitCode, stdout, stderr }: ProgramOutput): Reply | undefined => {
  const [head = "", status, lines = ""] = /^HTTP\/[\d.]+ (\d+).*\n((?:.+\r\n)*)\r\n/.exec(stdout) ?? []
  if (status === undefined || (exitCode !== 0 && Number(status) < 300 && !stderr.startsWith("gh: "))) return undefined
  const fields = [...lines.matchAll(/^([\w-]+): ([ -~]*)\r$/gm)]
  const headers = new Headers(fields.map(([, name = "", value = ""]): [string, string] => [name, value]))
  return { status: Number(status), headers, text: stdout.slice(head.length) }
}

/** Through `gh api`, so that muster never holds the token. Host and repository are always named: gh guesses neither. */
export const ghTransport = Effect.fnUntraced(function* (site: string) {
  const [launcher, { env }, { host }] = [yield* ProcessLauncher, yield* Host, new URL(site)]
  const tokenAdvice = `Run \`gh auth login --hostname ${host}\`.`
  if ((yield* launcher.which("gh")) === undefined)
    return yield* new ForgeError({
      kind: "lasting",
      message: `${host} needs GitHub's \`gh\`, which is not on the PATH.`,
    })
  const unreachable = (why: string): ForgeError =>
    new ForgeError({ kind: "passing", message: `Can't reach ${host} (${why}).` })

  const run = ({ method, path, body, etag }: Request, ...more: ReadonlyArray<string>): ForgeCall<ProgramOutput> => {
    const argv = ["gh", "api", `--hostname=${host}`, `--method=${method}`, "--include", ...more]
    if (etag !== undefined) argv.push(`--header=If-None-Match: ${etag}`)
    if (body !== undefined) argv.push("--input=-")
    return launcher
      .run({ argv: [...argv, path], cwd: "/", env: { ...env, ...PLAIN } }, body && JSON.stringify(body))
      .pipe(
        Effect.mapError(({ message }) => unreachable(message)),
        Effect.timeoutFail({ duration: PATIENCE, onTimeout: () => unreachable(`no answer in ${PATIENCE}`) }),
      )
  }

  const send = Effect.fnUntraced(function* (request: Request) {
    const first = yield* run(request)
    const output =
      request.method === "GET" && first.stderr.includes(ALLOW_ESCAPES) ? yield* run(request, ALLOW_ESCAPES) : first
    if (output.exitCode === NOT_LOGGED_IN)
      return yield* new ForgeError({ kind: "token", message: `gh is not logged in. ${tokenAdvice}` })
    return (
      replyOf(output) ?? (yield* unreachable(output.stderr.trim().split("\n")[0] || `gh exited ${output.exitCode}`))
    )
  })
  const transport: Transport = { host, tokenAdvice, send }
  return transport
})
