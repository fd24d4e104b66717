import { Effect } from "effect"
import { parse } from "smol-toml"
import { FileReader } from "../../system/FileReader.ts"
import type { Agent } from "../Agent.ts"
import { array, object, string } from "../json.ts"
import { pickOptions } from "../options.ts"
import { toml } from "./swarmConfig.ts"

const KEY = "writable_roots"

const valuesOf = (args: ReadonlyArray<string>, option: RegExp): ReadonlyArray<string> =>
  pickOptions({ none: /^$/, one: option })(args)
    .map((word) => word.replace(/^(--[^=]+|-\w)=?/, ""))
    .filter((value) => value !== "")

/** What one layer of settings sets them to. A layer that can't be parsed is left for Codex to complain of. */
const rootsIn = (layer: string): Effect.Effect<ReadonlyArray<string> | undefined> =>
  Effect.try(() => object(parse(layer.trimStart()).sandbox_workspace_write)[KEY]).pipe(
    Effect.map((roots) => (roots === undefined ? undefined : array(roots).flatMap((root) => string(root) ?? []))),
    Effect.orElseSucceed(() => undefined),
  )

/**
 * `--add-dir` would be simpler, but Codex 0.177 exits on it if its sandbox turns out read-only. The setting is then
 * just unused. It replaces the person's own list, so that is repeated.
 */
export const withWritable: NonNullable<Agent["withWritable"]> = (folders, { home, cwd, args }) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const mentions = (paths: ReadonlyArray<string>): Effect.Effect<ReadonlyArray<string>> =>
      Effect.map(
        Effect.forEach(paths, (path) => Effect.orElseSucceed(files.readText(path), () => undefined)),
        (texts) => texts.flatMap((text) => (text?.includes(KEY) ? [text] : [])),
      )
    const given = valuesOf(args, /^(-c|--config)$/).filter((value) => value.includes(KEY))
    const above = cwd.split("/").map((_, at, steps) => steps.slice(0, at + 1).join("/"))
    const projects = above.map((folder) => `${folder}/.codex`).filter((folder) => folder !== home)
    // Only Codex knows whether it trusts a project's list, so that is neither repeated nor replaced.
    if (given.length === 0 && (yield* mentions(projects.map((folder) => `${folder}/config.toml`))).length > 0)
      return args
    const profiles = valuesOf(args, /^(-p|--profile)$/).map((name) => `${home}/${name}.config.toml`)
    const layers = [...(yield* mentions(["/etc/codex/config.toml", `${home}/config.toml`, ...profiles])), ...given]
    const own = (yield* Effect.forEach(layers, rootsIn)).findLast((roots) => roots !== undefined) ?? []
    // In a file, a relative root counts from that file's folder.
    const roots = own.map((root) => (given.length > 0 || /^[/~]/.test(root) ? root : `${home}/${root}`))
    const end = args.includes("--") ? args.indexOf("--") : args.length
    return args.toSpliced(end, 0, "-c", `sandbox_workspace_write.${KEY}=${toml([...roots, ...folders])}`)
  })
