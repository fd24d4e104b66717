import { type FileError, SwarmRunError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import { isObject, type JsonObject, object, string } from "../json.ts"
import type { LaunchInput, SwarmAgent } from "../SwarmAgent.ts"

/** A swarm's deny rules are enforced by a PreToolUse hook, so they hold only while hooks run. */

/** Where an organisation puts settings, which outrank the command line's: on Linux, and on macOS. */
const MANAGED_FOLDERS = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"]
/** The variables behind `--bare` and `--safe-mode`. */
const HOOKLESS_VARIABLES = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"]

/** The settings that an instance is started with. */
export const withDenyHook = ({ instance: { hooks, disallowedTools }, denyHook }: LaunchInput): object => {
  if (disallowedTools.length === 0) return { hooks }
  // A hook that fails lets the call through, unless it exits 2.
  const guard = { hooks: [{ type: "command", command: `${denyHook} || exit 2` }] }
  const env = Object.fromEntries(HOOKLESS_VARIABLES.map((name) => [name, "0"]))
  // These outrank the settings files, which the instance may be able to write, and which are reread at once (2.1.358).
  return { disableAllHooks: false, env, hooks: { ...hooks, PreToolUse: [guard, ...(hooks.PreToolUse ?? [])] } }
}

const hooklessVariable = (env: JsonObject): string | undefined =>
  HOOKLESS_VARIABLES.find((name) => /^(1|true|yes|on)$/i.test(String(env[name]).trim()))

/** What turns hooks off. To overrule it would also run the hooks that the user meant to stop. */
const hookSwitch = Effect.fnUntraced(function* ({ instance, home, env }: LaunchInput) {
  const files = yield* FileReader
  const read = (path: string): Effect.Effect<{ path: string; settings: JsonObject }, FileError> =>
    Effect.map(files.readText(path), (text) => ({ path, settings: object(parseJson(text ?? "")) }))
  const managedPaths = yield* Effect.forEach(MANAGED_FOLDERS, (folder) =>
    Effect.map(files.list(`${folder}/managed-settings.d`), (entries) => [
      `${folder}/managed-settings.json`,
      ...entries.flatMap(({ name }) => (/^[^.].*\.json$/.test(name) ? `${folder}/managed-settings.d/${name}` : [])),
    ]),
  )
  const project = `${instance.directories[0]}/.claude`
  const managed = yield* Effect.forEach(managedPaths.flat(), read)
  const own = yield* Effect.forEach(
    [`${project}/settings.local.json`, `${project}/settings.json`, `${home}/settings.json`],
    read,
  )

  for (const { path, settings } of managed) {
    const key = ["disableAllHooks", "allowManagedHooksOnly"].find((key) => settings[key] === true)
    if (key !== undefined) return `${key} in ${path}`
  }
  const deciding = own.find(({ settings }) => typeof settings.disableAllHooks === "boolean")
  if (deciding?.settings.disableAllHooks === true) return `disableAllHooks in ${deciding.path}`
  for (const { path, settings } of [...managed, ...own, { path: "the environment", settings: { env } }]) {
    const variable = hooklessVariable(object(settings.env))
    if (variable !== undefined) return `${variable} in ${path}`
  }
  return undefined
})

/** Fails if the instance has deny rules that nothing would enforce. */
export const requireHooks = (input: LaunchInput): Effect.Effect<void, FileError | SwarmRunError, FileReader> =>
  Effect.gen(function* () {
    const cause = input.instance.disallowedTools.length === 0 ? undefined : yield* hookSwitch(input)
    if (cause === undefined) return
    const message = `${input.instance.name} can't start: a hook enforces its "disallowed_tools", and ${cause} turns hooks off. Remove one or the other.`
    return yield* new SwarmRunError({ message })
  })

export const denyHook: SwarmAgent["denyHook"] = {
  readCall: (text) => {
    const { tool_name: tool, tool_input: input, cwd } = object(parseJson(text))
    return typeof tool === "string" && isObject(input) ? { tool, input, cwd: string(cwd) } : undefined
  },
  refusal: (reason) =>
    JSON.stringify({
      hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason },
    }),
}
