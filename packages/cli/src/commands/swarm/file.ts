import { InvalidInputError, SwarmValidation } from "@muster/contracts"
import { DEFAULT_SWARM_FILE, describeSwarmProblem, initSwarm, swarmJsonSchema, validateSwarm } from "@muster/core"
import { layerBase } from "@muster/node/base"
import { Effect, Schema } from "effect"
import { quote } from "shell-quote"
import { EXIT, exitWith, type OutputOptions, print, runCommand, show } from "../../output/run.ts"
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

export const validate = (
  given: string | undefined,
  options: FileOptions & { readonly paths: boolean },
): Promise<void> =>
  runCommand(
    options,
    Effect.gen(function* () {
      const file = yield* oneFile(given, options)
      const validation = yield* validateSwarm({ ...options, file })
      yield* show(options, SwarmValidation, validation, () => inWords(file, validation))
      if (!validation.ok) yield* exitWith(EXIT.failed)
    }).pipe(Effect.provide(layerBase())),
  )

const written = (path: string, given: string | undefined): string => {
  const start = quote(given === undefined ? ["muster", "swarm"] : ["muster", "swarm", given])
  return safe(`Wrote ${shortPath(path)}. Edit it, then run \`${start}\`.`)
}

export const init = (file: string | undefined, options: OutputOptions & { readonly force?: boolean }): Promise<void> =>
  runCommand(
    options,
    initSwarm({ file, force: options.force }).pipe(
      Effect.flatMap((path) =>
        show(options, Schema.Struct({ path: Schema.String }), { path }, () => written(path, file)),
      ),
      Effect.provide(layerBase()),
    ),
  )

export const schema = (options: OutputOptions): Promise<void> =>
  runCommand(options, print(JSON.stringify(swarmJsonSchema(), null, 2)))
