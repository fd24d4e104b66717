import { LaunchError } from "@muster/contracts"
import { Effect } from "effect"
import { parseJson } from "../../system/lines.ts"
import { LocalHttp, type LocalServer } from "../../system/LocalHttp.ts"
import type { AgentTerminal, LaunchArguments } from "../abilities.ts"
import type { Agent } from "../Agent.ts"
import { array, object, string } from "../json.ts"
import { optionValue, pickOptions, withoutOptions } from "../options.ts"
import { askingPermissions, parseSettings, readSettings } from "./permissions.ts"

const reserve: Effect.Effect<Omit<LocalServer, "user">, LaunchError, LocalHttp> = Effect.mapError(
  Effect.flatMap(LocalHttp, (http) => http.reserve),
  ({ message }) => new LaunchError({ message: `OpenCode needs a port on 127.0.0.1, and got none (${message}).` }),
)

export const lastingOptions: AgentTerminal["lastingOptions"] = pickOptions({
  none: /^--(auto|pure)$/,
  one: /^(-m|--(model|agent))$/,
})

const withoutSessionChoice = withoutOptions({ none: /^(-c|--(continue|fork))$/, one: /^(-s|--(session|prompt))$/ })

/** Its settings may name an address that other machines can reach. */
const onLoopback = (args: ReadonlyArray<string>): ReadonlyArray<string> =>
  optionValue(args, /^--hostname$/) === undefined ? ["--hostname", "127.0.0.1"] : []

/** It has a server here too. */
export const acpArguments: LaunchArguments = ({ args }) => ["acp", ...onLoopback(args), ...args]

/** Without this, the first call that nobody can approve would end the turn, with no reply. */
const goingOnAfterRefusal = (content: string | undefined): string => {
  const settings = parseSettings(content)
  return JSON.stringify({
    ...settings,
    experimental: { continue_loop_on_deny: true, ...object(settings.experimental) },
  })
}

export const launchArguments: LaunchArguments = (spec) =>
  Effect.map(reserve, ({ port }) => [
    ...(optionValue(spec.args, /^--port$/) === undefined ? ["--port", String(port)] : []),
    ...onLoopback(spec.args),
    ...(spec.model === undefined ? [] : ["--model", spec.model]),
    ...(spec.skipPermissions ? ["--auto"] : []),
    ...(spec.resumes && spec.sessionId !== null
      ? ["--session", spec.sessionId, ...withoutSessionChoice(spec.args)]
      : spec.args),
  ])

/** What muster made of the user's variable, and what it was. A worker's own workers must not take the one for the other. */
const PERMISSIONS_VARIABLE = "MUSTER_OPENCODE_PERMISSION"

export const launchEnvironment: Agent["launchEnvironment"] = ({ mode, cwd, skipPermissions }, env) =>
  Effect.gen(function* () {
    if (env.OPENCODE_DB)
      return yield* new LaunchError({
        message: "muster can't follow an OpenCode that OPENCODE_DB moves. Use XDG_DATA_HOME.",
      })
    const [inherited, original] = array(parseJson(env[PERMISSIONS_VARIABLE] ?? ""))
    const given = (inherited === env.OPENCODE_PERMISSION ? string(original) : env.OPENCODE_PERMISSION) ?? ""
    const permissions = skipPermissions ? given : askingPermissions(yield* readSettings(cwd, env), given)
    return {
      OPENCODE_SERVER_PASSWORD: (yield* reserve).password,
      ...(mode === "headless" && { OPENCODE_CONFIG_CONTENT: goingOnAfterRefusal(env.OPENCODE_CONFIG_CONTENT) }),
      OPENCODE_PERMISSION: permissions,
      [PERMISSIONS_VARIABLE]: JSON.stringify([permissions, given]),
    }
  })
