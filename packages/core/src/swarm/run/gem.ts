import { Path } from "@effect/platform"
import type { SwarmRunSummary } from "@muster/contracts"
import type { SwarmDefinition } from "@muster/contracts/swarm/definition"
import { Effect, Either } from "effect"
import { slug } from "../../agents/SwarmAgent.ts"
import { type JsonObject, object, string } from "../../agents/json.ts"
import { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import { FileReader } from "../../system/FileReader.ts"
import { Host, makeResolvePath } from "../../system/Host.ts"
import { forEachLine, parseJson, parseLine } from "../../system/lines.ts"
import { makePrivateFolder, onDisk } from "../../system/privateFiles.ts"
import { loadSwarm } from "../file/load.ts"
import { parseSource } from "../../system/yaml/Source.ts"
import { notice } from "../notices.ts"
import { type Member, rememberSession, writeMembers } from "./members.ts"
import { claimFolder, furnish, isDirectory, type Place, projectFolder, runsFolder } from "./Run.ts"
import { countSpending, recordedCost } from "./spending.ts"

const COPIED_FILES = ["config.yml", "session.log", "session.log.json", "permissions.log"]

/** Where the claude_swarm gem keeps its runs. muster only reads there. */
export const gemRunsFolder = Effect.gen(function* () {
  const resolve = yield* makeResolvePath
  return `${resolve((yield* Host).env.CLAUDE_SWARM_HOME || "~/.claude-swarm")}/sessions`
})

const readObject = Effect.fnUntraced(function* (path: string) {
  return object(parseJson((yield* (yield* FileReader).readText(path)) ?? ""))
})

const readObjects = Effect.fnUntraced(function* (folder: string, suffix: string) {
  const files = (yield* (yield* FileReader).list(folder)).filter(({ name }) => name.endsWith(suffix))
  return yield* Effect.forEach(files, ({ name }) => readObject(`${folder}/${name}`))
})

const isoTime = (time: unknown): string | undefined =>
  typeof time === "string" && !Number.isNaN(Date.parse(time)) ? new Date(time).toISOString() : undefined

/** Undefined unless the folder holds what the gem itself needs to restore a run. */
export const summarizeGemRun = Effect.fnUntraced(function* (folder: string) {
  const reader = yield* FileReader
  const config = yield* reader.stat(`${folder}/config.yml`)
  if (config === undefined || !(yield* reader.list(folder)).some(({ name }) => name.endsWith(".mcp.json"))) return
  // 0.1.13 writes the first of these files, and later versions the second.
  const directory =
    (yield* reader.readText(`${folder}/start_directory`)) ?? (yield* reader.readText(`${folder}/root_directory`))
  if (directory === undefined) return

  const id = (yield* Path.Path).basename(folder)
  const metadata = yield* readObject(`${folder}/session_metadata.json`)
  const file = Either.getOrUndefined(parseSource((yield* reader.readText(`${folder}/config.yml`)) ?? ""))
  const localTime = id.match(/^(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d)$/)?.slice(1)
  const fromId = localTime && `${localTime.slice(0, 3).join("-")}T${localTime.slice(3).join(":")}`
  const summary: SwarmRunSummary = {
    id,
    name: string(object(object(file?.value).swarm).name) ?? "",
    source: "claude-swarm",
    state: "ended",
    directory: directory.replace(/\r?\n$/, ""),
    folder,
    startedAt: isoTime(metadata.start_time) ?? isoTime(fromId) ?? new Date(config.mtimeMs).toISOString(),
    endedAt: isoTime(metadata.end_time) ?? null,
  }
  return summary
})

/** The gem has one id and one saved session for each name. They go to the call path of its last caller. */
const readGemMembers = Effect.fnUntraced(function* (folder: string, { main, instances }: SwarmDefinition) {
  const states = (yield* readObjects(`${folder}/state`, ".json")).toSorted((a, b) =>
    String(a.updated_at).localeCompare(String(b.updated_at)),
  )
  const saved = new Map<unknown, JsonObject>()
  for (const file of [...(yield* readObjects(folder, ".mcp.json")), ...states]) {
    const id = string(file.instance_id)
    if (id && id === slug(id)) saved.set(file.instance_name, file)
  }
  const lastCallers = new Map<unknown, unknown>()
  yield* forEachLine(`${folder}/session.log.json`, 0, (bytes) => {
    const line = object(parseLine(bytes))
    lastCallers.set(line.instance, line.calling_instance)
  })

  // After a restore by the gem, an instance that had no task has no id.
  const idOf = (name: string): string => string(saved.get(name)?.instance_id) ?? `${slug(name)}_00000000`
  const callerOf = (name: string): string | undefined => {
    const callers = instances.filter(({ connections }) => connections.includes(name))
    return (callers.find((caller) => caller.name === lastCallers.get(name)) ?? callers[0])?.name
  }
  return instances.map(({ name }) => {
    const caller = name === main ? undefined : callerOf(name)
    const member: Member = { id: idOf(name), name, caller: caller === undefined ? null : idOf(caller) }
    return { member, session: string(saved.get(name)?.claude_session_id) ?? null }
  })
})

/** Instances that the gem had put in worktrees go back to those that are still there. */
const inGemWorktrees = Effect.fnUntraced(function* (folder: string, definition: SwarmDefinition) {
  const configs = object(object((yield* readObject(`${folder}/session_metadata.json`)).worktree).instance_configs)
  const instances = yield* Effect.forEach(definition.instances, (instance) =>
    Effect.gen(function* () {
      const paths = object(configs[instance.name]).worktree_paths
      const directories = yield* Effect.forEach(instance.directories, (directory, at) =>
        Effect.gen(function* () {
          const path = Array.isArray(paths) ? string(paths[at]) : undefined
          if (path === undefined || (yield* isDirectory(path))) return path ?? directory
          yield* notice(`The gem removed the worktree ${path}, so ${instance.name} works in ${directory}.`)
          return directory
        }),
      )
      return { ...instance, directories }
    }),
  )
  return { ...definition, instances }
})

/** What the session has cost so far is in the gem's log, so it must not be counted with the next task again. */
const adoptSession = Effect.fnUntraced(function* (place: Place, member: Member, session: string) {
  yield* rememberSession(place, member, session)
  const cost_usd = yield* (yield* AgentSessionScanner).find(session).pipe(
    Effect.flatMap(recordedCost),
    Effect.catchTag("SessionNotFoundError", () => Effect.succeed(undefined)),
  )
  yield* countSpending(place, member, { cost_usd, tokens: undefined })
})

/** In any project: the gem's ids are times, and a run knows its workers by its id alone. */
const isTaken = Effect.fnUntraced(function* (id: string) {
  const { list, stat } = yield* FileReader
  const runs = yield* runsFolder
  const projects = (yield* list(runs)).filter(({ kind }) => kind === "directory")
  return yield* Effect.exists(projects, ({ name }) => Effect.map(stat(`${runs}/${name}/${id}/run.json`), Boolean))
})

/** Makes a run of muster's that continues one of the gem's, under the same id if that is free. */
export const copyGemRun = Effect.fnUntraced(function* (gem: SwarmRunSummary) {
  const reader = yield* FileReader
  const loaded = yield* loadSwarm({ file: `${gem.folder}/config.yml`, rootDir: gem.directory })
  const definition = yield* inGemWorktrees(gem.folder, loaded.definition)
  const wanted = { id: gem.id, folder: `${yield* projectFolder(gem.directory)}/${gem.id}` }
  const place = (yield* isTaken(gem.id)) ? yield* claimFolder(gem.directory) : wanted

  yield* makePrivateFolder(`${place.folder}/state`)
  for (const name of COPIED_FILES) {
    const [from, to] = [`${gem.folder}/${name}`, `${place.folder}/${name}`]
    if (yield* reader.stat(from)) yield* onDisk(to, (fs) => fs.copyFile(from, to))
  }
  const members = yield* readGemMembers(gem.folder, definition)
  yield* writeMembers(
    place,
    members.map(({ member }) => member),
  )
  for (const { member, session } of members) if (session !== null) yield* adoptSession(place, member, session)

  yield* notice(`claude-swarm never saved the session of main, so ${definition.main} starts afresh.`)
  const { startedAt, endedAt, directory: startDirectory, folder: copiedFrom } = gem
  const record = {
    definition,
    startDirectory,
    startedAt,
    endedAt,
    copiedFrom,
    owner: null,
    debug: false,
    worktrees: [],
  }
  return yield* furnish({ ...place, ...record }, gem.directory)
})
