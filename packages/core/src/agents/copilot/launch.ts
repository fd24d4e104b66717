import type { AgentTerminal, AgentTurns, LaunchSpec } from "../abilities.ts"
import { pickOptions, withoutOptions } from "../options.ts"

const CHOOSES_SESSION = /^(-r|--(resume|continue|session-id|connect))(=|$)/

export const takesSessionId: AgentTurns["takesSessionId"] = (args) => !args.some((arg) => CHOOSES_SESSION.test(arg))

export const lastingOptions: AgentTerminal["lastingOptions"] = pickOptions({
  none: /^--(allow-all(-[a-z-]+)?|yolo|autopilot|plan|experimental|disable-builtin-mcps|disallow-temp-dir)$/,
  one: /^--(model|reasoning-effort|context|agent|mode|add-dir|plugin-dir|additional-mcp-config|(dis|en)able-mcp-server)$/,
  many: /^--((allow|deny)-(tool|url)|(available|excluded)-tools|secret-env-vars)$/,
})

/** Once muster knows the session, the user's own choice of one would go back to where the worker began. */
const withoutSessionChoice = withoutOptions({
  none: /^--continue$/,
  one: /^(-[in]|--(session-id|interactive|name))$/,
  many: /^(-r|--(resume|connect))$/,
})

/** What a launch has in any mode. */
const commonArguments = ({ model, skipPermissions }: LaunchSpec): ReadonlyArray<string> => [
  ...(model === undefined ? [] : ["--model", model]),
  ...(skipPermissions ? ["--allow-all"] : []),
]

export const acpArguments = (spec: LaunchSpec): ReadonlyArray<string> => [
  "--acp",
  ...commonArguments(spec),
  ...spec.args,
]

/** `--session-id` resumes a session that exists, and otherwise makes it. */
export const launchArguments = (spec: LaunchSpec): ReadonlyArray<string> => [
  ...(spec.mode === "headless" ? ["--output-format", "json"] : []),
  ...commonArguments(spec),
  ...(spec.sessionId === null ? [] : ["--session-id", spec.sessionId]),
  ...(spec.resumes ? withoutSessionChoice(spec.args) : spec.args),
]
