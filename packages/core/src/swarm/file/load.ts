import { Path } from "@effect/platform"
import { type FileError, SwarmFileError, type SwarmProblem, type SwarmValidation } from "@muster/contracts"
import { type SwarmDefinition, type SwarmInstance } from "@muster/contracts/swarm/definition"
import { Array as Arr, Effect, Either } from "effect"
import { type Agents, allAgents } from "../../agents/Agents.ts"
import { FileReader } from "../../system/FileReader.ts"
import { Host, makeResolvePath } from "../../system/Host.ts"
import { describeProblem, type Findings, makeFindings } from "./Findings.ts"
import { instancePath, type WrittenInstance } from "./instance.ts"
import { parseSource } from "../../system/yaml/Source.ts"
import { readSwarm } from "./swarm.ts"

/** The swarm file that is read when none is named. */
export const DEFAULT_SWARM_FILE = "claude-swarm.yml"
/** For a swarm file, and for each prompt file. */
const MAX_BYTES = 1024 * 1024

export interface SwarmFileOptions {
  /** Default: `claude-swarm.yml`. */
  readonly file?: string
  /** Where relative paths start. Default: the file's folder. */
  readonly rootDir?: string
}

export interface LoadedSwarm {
  readonly definition: SwarmDefinition
  readonly bytes: Uint8Array
  readonly base: string
  /** Each names the file and the line. */
  readonly warnings: ReadonlyArray<string>
}

type Needs = Agents | FileReader | Host | Path.Path

/** The text of a file, or what is wrong with it. */
const decode = (bytes: Uint8Array): Either.Either<string, string> =>
  bytes.length > MAX_BYTES
    ? Either.left("is over the limit of 1 MB. Shorten it.")
    : Either.try({
        try: () => new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n"),
        catch: () => "is not UTF-8 text. Save it as UTF-8.",
      }).pipe(
        Either.filterOrLeft(
          (text) => !text.includes("\0"),
          () => "is not UTF-8 text. Save it as UTF-8.",
        ),
      )

interface Place {
  readonly base: string
  readonly findings: Findings
  /** `before` commands may yet make a directory that is missing. */
  readonly hasBefore: boolean
}

const resolvePaths = Effect.fnUntraced(function* ({ base, findings, hasBefore }: Place, written: WrittenInstance) {
  const reader = yield* FileReader
  const resolve = yield* makeResolvePath
  const { promptFile, ...instance } = written
  const kindOf = (path: string): Effect.Effect<string | undefined, FileError> =>
    Effect.map(reader.stat(path), (info) => info?.kind)

  for (const directory of instance.directories) {
    if ((yield* kindOf(resolve(directory, base))) === "directory") continue
    const at = instancePath(instance.name, "directory")
    const missing = `There is no directory ${resolve(directory, base)}.`
    if ((yield* kindOf(resolve(directory))) === "directory") {
      findings.add("error", at, `${missing} It exists from the current folder: pass --root-dir . to start there.`)
    } else if (hasBefore) findings.add("warning", at, `${missing} A "before" command has to make it.`)
    else findings.add("error", at, `${missing} Make it, or correct the path.`)
  }
  const directories = Arr.map(instance.directories, (directory) => resolve(directory, base))
  if (promptFile === undefined) return { ...instance, directories }

  const file = resolve(promptFile, base)
  const bytes = (yield* kindOf(file)) === "file" ? yield* reader.read(file, 0, MAX_BYTES + 1) : undefined
  const advice =
    (yield* kindOf(resolve(promptFile))) === "file"
      ? "It exists from the current folder: pass --root-dir . to start there."
      : "Write it, or correct the path."
  const prompt = bytes === undefined ? Either.left(`does not exist. ${advice}`) : decode(bytes)
  if (Either.isLeft(prompt)) {
    findings.add("error", instancePath(instance.name, "prompt_file"), `The prompt_file ${file} ${prompt.left}`)
  }
  return { ...instance, directories, prompt: Either.getOrUndefined(prompt) }
})

interface Inspection extends Omit<LoadedSwarm, "warnings" | "definition"> {
  readonly validation: SwarmValidation
  readonly definition?: SwarmDefinition
}

const inspect = Effect.fnUntraced(function* (options: SwarmFileOptions, paths: boolean) {
  const reader = yield* FileReader
  const resolve = yield* makeResolvePath
  const file = resolve(options.file ?? DEFAULT_SWARM_FILE)
  const base = options.rootDir === undefined ? (yield* Path.Path).dirname(file) : resolve(options.rootDir)
  const bytes = (yield* reader.stat(file))?.kind === "file" ? yield* reader.read(file, 0, MAX_BYTES + 1) : undefined
  if (bytes === undefined) {
    return yield* new SwarmFileError({
      message: `There is no swarm file at ${file}.`,
      advice: [{ action: "swarm init", to: "write one" }],
    })
  }

  const source = decode(bytes).pipe(
    Either.mapLeft((fault): ReadonlyArray<SwarmProblem> => [{ line: 1, path: "", message: `The file ${fault}` }]),
    Either.flatMap(parseSource),
  )
  if (Either.isLeft(source)) return { bytes, base, validation: { ok: false, errors: source.left, warnings: [] } }

  const findings = makeFindings(source.right)
  const reading = { findings, env: (yield* Host).env, agents: yield* allAgents }
  const { reachable, ...swarm } = readSwarm(reading, source.right.value)
  const place = { base, findings, hasBefore: swarm.before.length > 0 }
  const all: ReadonlyArray<SwarmInstance> = paths
    ? yield* Effect.forEach(swarm.instances, (instance) => resolvePaths(place, instance))
    : []
  const definition = { ...swarm, instances: all.filter(({ name }) => reachable.has(name)) }
  return { bytes, base, definition, validation: findings.result() }
}) satisfies (options: SwarmFileOptions, paths: boolean) => Effect.Effect<Inspection, unknown, Needs>

/** Every problem of a swarm file, each with its line. Fails only if the file can't be read. */
export const validateSwarm = (
  options: SwarmFileOptions & { /** Default: true. */ readonly paths?: boolean } = {},
): Effect.Effect<SwarmValidation, SwarmFileError | FileError, Needs> =>
  Effect.map(inspect(options, options.paths ?? true), ({ validation }) => validation)

/** A swarm file, ready to run. Fails with all of its errors at once. */
export const loadSwarm = (options: SwarmFileOptions): Effect.Effect<LoadedSwarm, SwarmFileError | FileError, Needs> =>
  Effect.flatMap(inspect(options, true), ({ validation, definition, ...rest }: Inspection) => {
    const file = options.file ?? DEFAULT_SWARM_FILE
    const warnings = validation.warnings.map((problem) => describeProblem(file, "warning", problem))
    if (definition !== undefined && validation.ok) return Effect.succeed({ ...rest, definition, warnings })
    const errors = validation.errors.map((problem) => describeProblem(file, "error", problem))
    return Effect.fail(new SwarmFileError({ message: ["The swarm file has errors.", ...errors].join("\n") }))
  })
