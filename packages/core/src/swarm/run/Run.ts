import type { FileSystem } from "@effect/platform"
import {
  type AgentName,
  type FileError,
  InvalidInputError,
  ProcessIdentity,
  SwarmRunError,
  Worktree,
} from "@muster/contracts"
import { SwarmDefinition, type SwarmInstance } from "@muster/contracts/swarm/definition"
import { Effect, Schema, type Scope } from "effect"
import { agentNamed, type Agents } from "../../agents/Agents.ts"
import type { SwarmAgent } from "../../agents/SwarmAgent.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { Host } from "../../system/Host.ts"
import { appendPrivate, makePrivateFolder, onDisk, removePrivate, writePrivate } from "../../system/privateFiles.ts"
import { readJson } from "../../system/readJson.ts"
import { nowIso } from "../../time.ts"
import { randomHex } from "../../workers/names.ts"

export const writeJson = (path: string, value: object): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  writePrivate(path, `${JSON.stringify(value, null, 2)}\n`)

export const isDirectory = (path: string): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.flatMap(FileReader, ({ stat }) => Effect.map(stat(path), (info) => info?.kind === "directory"))

/** `run.json`: all that a run's processes and a restore need, fixed when it starts. */
const RunRecord = Schema.Struct({
  id: Schema.String,
  /** With `--vibe` applied, and directories moved into their worktrees. */
  definition: SwarmDefinition,
  startDirectory: Schema.String,
  startedAt: Schema.String,
  /** Null while it runs, and after a kill. */
  endedAt: Schema.NullOr(Schema.String),
  /** The `muster swarm` that holds the lock, or last held it. */
  owner: Schema.NullOr(ProcessIdentity),
  debug: Schema.Boolean,
  worktrees: Schema.Array(Schema.Struct({ ...Worktree.fields, base: Schema.NullOr(Schema.String) })),
  /** The folder of the gem's run that this one continues. */
  copiedFrom: Schema.NullOr(Schema.String),
})
type RunRecord = typeof RunRecord.Type

export interface Run extends RunRecord {
  readonly folder: string
}

/** Enough to reach a run's files. */
export type Place = Pick<Run, "folder">

export const runsFolder: Effect.Effect<string, never, Settings> = Effect.map(Settings, ({ home }) => `${home}/swarms`)

/** Held by `muster swarm` for as long as the run lasts, so that the kernel announces its death. */
export const lockOf = ({ folder }: Place): string => `${folder}/run.lock`

/** Undefined if the folder holds no run of muster's. */
export const readRun = (folder: string): Effect.Effect<Run | undefined, FileError, FileReader> =>
  Effect.map(readJson(`${folder}/run.json`, RunRecord), (record) => record && { ...record, folder })

export const TO_LIST_RUNS = [{ action: "swarm list-sessions", to: "see the runs" }]

export const openRun = (folder: string): Effect.Effect<Run, FileError | SwarmRunError, FileReader> =>
  Effect.filterOrFail(
    readRun(folder),
    (run) => run !== undefined,
    () => new SwarmRunError({ message: `${folder} holds no run.`, advice: TO_LIST_RUNS }),
  )

export const saveRun = ({ folder, ...record }: Run): Effect.Effect<Run, FileError, FileSystem.FileSystem> =>
  Effect.as(writeJson(`${folder}/run.json`, record), { ...record, folder })

export const instanceOf = (run: Run, name: string): Effect.Effect<SwarmInstance, SwarmRunError> =>
  Effect.fromNullable(run.definition.instances.find((instance) => instance.name === name)).pipe(
    Effect.mapError(() => new SwarmRunError({ message: `Run ${run.id} has no instance "${name}".` })),
  )

/** Fails unless every directory that the run works in is there. */
export const checkDirectories = (run: Run): Effect.Effect<void, FileError | SwarmRunError, FileReader> =>
  Effect.gen(function* () {
    for (const { name, directories } of run.definition.instances) {
      for (const directory of directories) {
        if (yield* isDirectory(directory)) continue
        const message = `"${name}" works in ${directory}, which does not exist. Make it, or put it back.`
        return yield* new SwarmRunError({ message })
      }
    }
  })

/** A file name has 255 bytes, and a UTF-16 unit takes up to 3. */
const projectName = (directory: string): string => {
  const name = directory.split("/").filter(Boolean).join("+") || "root"
  return new TextEncoder().encode(name).length <= 255 ? name : [...name].slice(-60).join("")
}

export const projectFolder = (startDirectory: string): Effect.Effect<string, never, Settings> =>
  Effect.map(runsFolder, (runs) => `${runs}/${projectName(startDirectory)}`)

/** Makes the folder of a new run, under an id that no other has. */
export const claimFolder = Effect.fnUntraced(function* (startDirectory: string) {
  const project = yield* projectFolder(startDirectory)
  yield* makePrivateFolder(project)
  const time = (yield* nowIso).slice(0, 19).replace(/[-:]/g, "").replace("T", "_")
  const id = `${time}_${yield* randomHex}`
  const folder = `${project}/${id}`
  // Not recursive, so it fails rather than share a folder.
  yield* onDisk(folder, (fs) => fs.makeDirectory(folder, { mode: 0o700 }))
  return { id, folder }
})

/** Gives a run's folder the files that every run has, leaving its logs as they are. */
export const furnish = Effect.fnUntraced(function* (run: Run, base: string) {
  yield* makePrivateFolder(`${run.folder}/state`)
  yield* writePrivate(`${run.folder}/start_directory`, run.startDirectory)
  yield* writePrivate(`${run.folder}/root_directory`, base)
  for (const log of ["session.log", "session.log.json", "permissions.log"]) {
    yield* appendPrivate(`${run.folder}/${log}`, "")
  }
  return yield* saveRun(run)
})

/** Lists this process in `pids/` until the scope closes. That is for people: nothing is ever signalled by these. */
export const announceProcess = (
  run: Run,
  label: string,
): Effect.Effect<void, FileError, FileSystem.FileSystem | Host | Scope.Scope> =>
  Effect.flatMap(Host, ({ pid }) => {
    const path = `${run.folder}/pids/${pid}`
    return Effect.acquireRelease(
      Effect.zipRight(makePrivateFolder(`${run.folder}/pids`), writePrivate(path, label)),
      () => Effect.ignoreLogged(removePrivate(path)),
    )
  })

export const swarmAgentNamed = (name: AgentName): Effect.Effect<SwarmAgent, InvalidInputError, Agents> =>
  Effect.flatMap(agentNamed(name), ({ label, swarm }) =>
    swarm === undefined
      ? new InvalidInputError({ message: `${label} can't run in a swarm. Give the instance another provider.` })
      : Effect.succeed(swarm),
  )
