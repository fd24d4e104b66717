import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import type { Environment } from "../../system/Host.ts"
import { parseJson } from "../../system/lines.ts"
import { isObject, type JsonObject, object } from "../json.ts"

/** OpenCode does all of this without asking, unless it is told to. The other agents ask. */
const ASKED = ["bash", "edit", "webfetch"]
/** Older settings turn tools off by name. */
const TOOLS: Readonly<Record<string, ReadonlyArray<string>>> = { edit: ["edit", "write", "patch"] }
const NAMES = ["opencode.json", "opencode.jsonc"]

const STRING = /"(?:[^"\\]|\\.)*"/.source
const keepStrings = (match: string): string => (match.startsWith('"') ? match : "")

/** JSON with comments and trailing commas. */
export const parseSettings = (text = ""): JsonObject =>
  object(
    parseJson(
      text
        .replace(new RegExp(`${STRING}|//.*|/\\*[^]*?\\*/`, "g"), keepStrings)
        .replace(new RegExp(`${STRING}|,(?=\\s*[}\\]])`, "g"), keepStrings),
    ),
  )

/** From the repository's top, or else the root, down to `cwd`. */
const foldersDownTo = (cwd: string): Effect.Effect<ReadonlyArray<string>, FileError, FileReader> =>
  Effect.gen(function* () {
    const isTop = !cwd.includes("/") || (yield* (yield* FileReader).stat(`${cwd}/.git`)) !== undefined
    return isTop ? [cwd] : [...(yield* foldersDownTo(cwd.slice(0, cwd.lastIndexOf("/")))), cwd]
  })

/** The user's settings, in the order in which they override each other. */
export const readSettings = (
  cwd: string,
  env: Environment,
): Effect.Effect<ReadonlyArray<JsonObject>, FileError, FileReader> =>
  Effect.gen(function* () {
    const global = `${env.XDG_CONFIG_HOME || `${env.HOME}/.config`}/opencode`
    const project = /^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "") ? [] : yield* foldersDownTo(cwd)
    const within = (folder: string | undefined): ReadonlyArray<string> =>
      folder ? NAMES.map((it) => `${folder}/${it}`) : []
    const paths = [
      ...[`${global}/config.json`, ...within(global), env.OPENCODE_CONFIG || []].flat(),
      ...project.flatMap(within),
      ...[...project.toReversed(), env.HOME].flatMap((folder) => within(`${folder}/.opencode`)),
      ...within(env.OPENCODE_CONFIG_DIR),
    ]
    const texts = yield* Effect.forEach(paths, (yield* FileReader).readText)
    return [...texts, env.OPENCODE_CONFIG_CONTENT].map(parseSettings)
  })

/**
 * The value of OPENCODE_PERMISSION that makes it ask wherever the user has said nothing. That variable overrides the
 * settings, and of two rules the later wins, so the user's own rules for a tool are said again after the default.
 */
export const askingPermissions = (settings: ReadonlyArray<JsonObject>, variable: string | undefined): string => {
  const given = parseSettings(variable)
  const said = [...settings.map(({ permission }) => permission), given]
  const isGeneral = said.some((rules) => typeof rules === "string" || typeof object(rules)["*"] === "string")
  const defaults = (isGeneral ? [] : ASKED).flatMap((tool): ReadonlyArray<readonly [string, unknown]> => {
    const rules = said.reduce<unknown>((earlier, all) => {
      const own = object(all)[tool]
      return isObject(own) ? { ...object(earlier), ...own } : (own ?? earlier)
    }, undefined)
    const isSwitched = settings.some(({ tools }) =>
      (TOOLS[tool] ?? [tool]).some((name) => object(tools)[name] === false),
    )
    if (isSwitched || typeof rules === "string" || "*" in object(rules)) return []
    // Under its own name the default would be merged in after those rules. A pattern is a new, later entry.
    return [rules === undefined ? [tool, "ask"] : [`${tool}*`, { "*": "ask", ...object(rules) }]]
  })
  return JSON.stringify({ ...given, ...Object.fromEntries(defaults) })
}
