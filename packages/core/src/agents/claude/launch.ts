import { Path } from "@effect/platform"
import { LaunchError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import { writePrivate } from "../../system/privateFiles.ts"
import type { AgentTerminal, AgentTurns, Arguments, LaunchArguments, LaunchSpec } from "../abilities.ts"
import type { Agent } from "../Agent.ts"
import { isObject } from "../json.ts"
import { pickOptions } from "../options.ts"
import { withHooks } from "./hooks.ts"

const CHOOSES_SESSION = /^(-c|-r|--continue|--resume|--session-id|--fork-session|--from-pr)(=|$)/

export const takesSessionId: AgentTurns["takesSessionId"] = (args) => !args.some((arg) => CHOOSES_SESSION.test(arg))

export const lastingOptions: AgentTerminal["lastingOptions"] = pickOptions({
  none: /^--((allow-)?dangerously-skip-permissions|restricted|safe-mode|bare|strict-mcp-config|disable-slash-commands|(no-)?chrome|ide|verbose)$/,
  one: /^--((fallback-)?model|effort|autocompact|permission-mode|settings|setting-sources|agents?|(append-)?system-prompt(-file)?|plugin-(dir|url))$/,
  many: /^--(add-dir|(dis)?allowed(T|-t)ools|tools|mcp-config|betas)$/,
})

export const launchVariables: Agent["launchVariables"] = (mode) => ({
  // In Claude Code 2.1, ← and `/background` move the session to a daemon that all of the user's terminals share.
  CLAUDE_CODE_DISABLE_AGENT_VIEW: "1",
  // Its screen reader mode draws no input box.
  ...(mode === "terminal" && { CLAUDE_AX_SCREEN_READER: "0" }),
})

/** Once muster knows the session, the user's own choice of one would go back to where the worker began. */
const withoutSessionChoice = (args: ReadonlyArray<string>): ReadonlyArray<string> =>
  args.filter((arg, at) => {
    const isItsValue = /^(-r|--resume|--session-id|--from-pr)$/.test(args[at - 1] ?? "") && !arg.startsWith("-")
    return !CHOOSES_SESSION.test(arg) && !isItsValue
  })

/** Claude Code 2.1 heeds only the last `--settings`, so the user's and muster's become one file. */
const withSettings = (spec: LaunchSpec, given: ReadonlyArray<string>): Arguments =>
  Effect.gen(function* () {
    const args = given.flatMap((arg) => (arg.startsWith("--settings=") ? arg.split(/=(.*)/s, 2) : arg))
    const at = args.lastIndexOf("--settings")
    const value = at === -1 ? "{}" : (args[at + 1] ?? "")
    const file = (yield* Path.Path).resolve(spec.cwd, value)
    const settings = parseJson(
      value.trim().startsWith("{") ? value : ((yield* (yield* FileReader).readText(file)) ?? ""),
    )
    if (!isObject(settings)) {
      return yield* new LaunchError({
        message: "--settings takes a JSON object, or the path of a file that holds one.",
      })
    }
    const path = `${spec.folder}/settings.json`
    yield* writePrivate(path, JSON.stringify(withHooks(settings)))
    return ["--settings", path, ...(at === -1 ? args : args.toSpliced(at, 2))]
  })

const sessionArguments = (spec: LaunchSpec): ReadonlyArray<string> => [
  ...(spec.model === undefined ? [] : ["--model", spec.model]),
  ...(spec.skipPermissions ? ["--dangerously-skip-permissions"] : []),
  ...(spec.sessionId === null
    ? spec.args
    : [spec.resumes ? "--resume" : "--session-id", spec.sessionId, ...withoutSessionChoice(spec.args)]),
]

export const printArguments = (spec: LaunchSpec): ReadonlyArray<string> => [
  ...["--print", "--output-format", "stream-json", "--verbose"],
  // Nothing else shows that a long answer is still coming.
  "--include-partial-messages",
  ...sessionArguments(spec),
]

export const launchArguments: LaunchArguments = (spec) =>
  spec.mode === "headless" ? printArguments(spec) : withSettings(spec, sessionArguments(spec))
