import { commandOf, InvalidInputError, SwarmValidation } from "@muster/contracts"
import { DEFAULT_SWARM_FILE, describeSwarmProblem, initSwarm, swarmJsonSchema, validateSwarm } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { Effect, Schema } from "effect"
import { commandOn, EXIT, exitWith, type OutputOptions, print, runCommand, show } from "../../output/run.ts"
import { plural, safe, shortPath } from "../../output/text.ts"

export interface FileOptions extends OutputOptions {
  readonly config?: string
  readonly rootDir?: string
}

/** The file, whether it was given as an argument or with `--config`. */
export const oneFile = (file: string | undefined, { config }: FileOptions): Effect.Effect<string, InvalidInputError> =>
  file !== undefined && config !== undefined
    ? new InvalidInputError({ message: `Give one swarm file: ${file} or --config ${config}.` })
    : Effect.succeed(file ?? config ?? DEFAULT_SWARM_FILE)

const inWords = (file: string, { ok, errors, warnings }: SwarmValidation): string =>
  safe(
    [
      ...errors.map((problem) => describeSwarmProblem(file, "error", problem)),
      ...warnings.map((problem) => describeSwarmProblem(file, "warning", problem)),
      `${file} ${ok ? "is valid" : `has ${plural(errors.length, "error")}`}${warnings.length > 0 ? `, with ${plural(warnings.length, "warning")}` : ""}.`,
    ].join("\n"),
  )

export const validate = commandOn(layerBase())(function* (
  given: string | undefined,
  options: FileOptions & { readonly paths: boolean },
) {
  const file = yield* oneFile(given, options)
  const validation = yield* validateSwarm({ ...options, file })
  yield* show(options, SwarmValidation, validation, () => inWords(file, validation))
  if (!validation.ok) yield* exitWith(EXIT.failed)
})

const written = (path: string, given: string | undefined): string => {
  const start = commandOf({ action: "swarm", args: given === undefined ? [] : [given] })
  return safe(`Wrote ${shortPath(path)}. Edit it, then run \`${start}\`.`)
}

export const init = commandOn(layerBase())(function* (
  file: string | undefined,
  options: OutputOptions & { readonly force?: boolean },
) {
  const path = yield* initSwarm({ file, force: options.force })
  yield* show(options, Schema.Struct({ path: Schema.String }), { path }, () => written(path, file))
})

export const schema = (options: OutputOptions): Promise<void> =>
  runCommand(options, print(JSON.stringify(swarmJsonSchema(), null, 2)))
