import { Path } from "@effect/platform"
import { type FileError, type ProcessError, SwarmRunNotFoundError, type SwarmRunSummary } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { Host, makeResolvePath } from "../../system/Host.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { SwarmReadServices } from "../needs.ts"
import { gemRunsFolder, summarizeGemRun } from "./gem.ts"
import { readRun, type Run, runsFolder, TO_LIST_RUNS } from "./Run.ts"

/** `<root>/<project>/<id>`, for every run below `root`. */
const foldersIn = Effect.fnUntraced(function* (root: string) {
  const { list } = yield* FileReader
  const below = (folder: string): Effect.Effect<Array<string>, FileError> =>
    Effect.map(list(folder), (all) =>
      all.filter(({ kind }) => kind === "directory").map(({ name }) => `${folder}/${name}`),
    )
  return (yield* Effect.forEach(yield* below(root), below)).flat()
})

export const summarize = Effect.fnUntraced(function* (run: Run) {
  const { id, folder, startedAt, endedAt, owner } = run
  const isAlive = endedAt === null && owner !== null && (yield* (yield* ProcessTracker).isAlive(owner))
  const state = isAlive ? "running" : endedAt === null ? "stopped" : "ended"
  const about = { name: run.definition.name, directory: run.startDirectory }
  const summary: SwarmRunSummary = { id, ...about, source: "muster", state, folder, startedAt, endedAt }
  return summary
})

/** One damaged run must not hide the others. */
const orSkip = <A, R>(
  read: Effect.Effect<A, { readonly message: string }, R>,
): Effect.Effect<A | undefined, never, R> =>
  Effect.catchAll(read, ({ message }) => Effect.as(Effect.logWarning(message), undefined))

export const ownRuns = Effect.gen(function* () {
  const runs = yield* Effect.forEach(yield* foldersIn(yield* runsFolder), (folder) => orSkip(readRun(folder)))
  return runs.filter((run) => run !== undefined)
})

/** muster's runs and the gem's, newest first. Once a run of the gem's is restored, its copy stands for it. */
export const listSwarmRuns: Effect.Effect<
  ReadonlyArray<SwarmRunSummary>,
  FileError | ProcessError,
  SwarmReadServices
> = Effect.gen(function* () {
  const own = yield* ownRuns
  const copied = new Set(own.map(({ copiedFrom }) => copiedFrom))
  const gems = (yield* foldersIn(yield* gemRunsFolder)).filter((folder) => !copied.has(folder))
  const runs: ReadonlyArray<SwarmRunSummary | undefined> = [
    ...(yield* Effect.forEach(own, summarize)),
    ...(yield* Effect.forEach(gems, (folder) => orSkip(summarizeGemRun(folder)))),
  ]
  return runs.filter((run) => run !== undefined).sort((a, b) => b.startedAt.localeCompare(a.startedAt))
})

const inFolder = Effect.fnUntraced(function* (folder: string) {
  const run = (yield* readRun(folder)) ?? (yield* ownRuns).find(({ copiedFrom }) => copiedFrom === folder)
  return yield* run === undefined ? summarizeGemRun(folder) : summarize(run)
})

/** The newest run that was started in the current directory. */
const latestRun = Effect.gen(function* () {
  const { cwd } = yield* Host
  const found = (yield* listSwarmRuns).find(({ directory }) => directory === cwd)
  return found ?? (yield* new SwarmRunNotFoundError({ message: `No run was started in ${cwd}.`, advice: TO_LIST_RUNS }))
})

/** By id, by the start or end of one id alone, or by folder. Default: the newest that was started here. */
export const findRun = Effect.fnUntraced(function* (ref: string | undefined) {
  if (ref === undefined) return yield* latestRun
  const resolve = yield* makeResolvePath
  const runs = ref.includes((yield* Path.Path).sep) || ref === "" ? [] : yield* listSwarmRuns
  const exact = runs.filter(({ id }) => id === ref)
  const matches = exact.length > 0 ? exact : runs.filter(({ id }) => id.startsWith(ref) || id.endsWith(ref))
  if (matches.length > 1) {
    const folders = matches.slice(0, 10).map(({ folder }) => `\n  ${folder}`)
    return yield* new SwarmRunNotFoundError({
      message: `"${ref}" fits several runs. Give a folder:${folders.join("")}`,
    })
  }
  const found = matches[0] ?? (yield* inFolder(resolve(ref)))
  return found ?? (yield* new SwarmRunNotFoundError({ message: `There is no run "${ref}".`, advice: TO_LIST_RUNS }))
})
