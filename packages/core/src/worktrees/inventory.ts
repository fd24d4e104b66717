import { Path } from "@effect/platform"
import type { EventLogError, FileError, WorkerRecord, WorktreeStatus } from "@muster/contracts"
import { Effect } from "effect"
import { isOpen } from "../registry/states.ts"
import { FileReader } from "../system/FileReader.ts"
import { Host } from "../system/Host.ts"
import { isWithin } from "../system/paths.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { firstFree, slugOf } from "./naming.ts"

/** What a repository says of a worktree, before the workers are taken into account. */
export interface WorktreeFacts extends Omit<WorktreeStatus, "name" | "worker" | "dirty" | "keptBecause"> {
  /** What removing it would lose. */
  readonly work: ReadonlyArray<string>
  /** This `$MUSTER_HOME` made it. */
  readonly isOurs: boolean
  readonly workerId: string | null
}

export const ORPHAN_WITH_FILES = "files in a folder that git doesn't list as a worktree"

export const knownWorkers: Effect.Effect<ReadonlyArray<WorkerRecord>, EventLogError, SessionRegistry> = Effect.flatMap(
  SessionRegistry,
  (registry) => registry.list,
)

/** Adds the worker, and every reason to keep the worktree. */
export const statusOf = (found: WorktreeFacts, records: ReadonlyArray<WorkerRecord>): WorktreeStatus => {
  const { work, isOurs, workerId, ...facts } = found
  const owners = records.filter((record) => record.worktree_path === facts.path || record.session_id === workerId)
  const open = [...owners, ...records.filter((record) => isWithin(record.project_path, facts.path))].find(isOpen)
  const record = open ?? owners.at(-1)
  return {
    ...facts,
    name: facts.path.slice(facts.path.lastIndexOf("/") + 1),
    worker: record === undefined ? null : { id: record.session_id, name: record.name, closed: open === undefined },
    dirty: work.length > 0,
    keptBecause: [
      ...(open === undefined ? [] : [`${open.name} isn't closed`]),
      ...(isOurs || owners.length > 0 || !facts.registered ? [] : ["muster didn't make it"]),
      ...work,
    ],
  }
}

/** Open workers that were started inside another's worktree, in words. They would lose their directory with it. */
export const guestsOf = (path: string): Effect.Effect<ReadonlyArray<string>, EventLogError, SessionRegistry> =>
  Effect.map(knownWorkers, (records) =>
    records
      .filter((record) => isOpen(record) && record.worktree_path !== path && isWithin(record.project_path, path))
      .map(({ name }) => `${name} works in it`),
  )

/** A path in `folder` that nothing has. A closed worker keeps its claim, since it can be resumed or closed again. */
export const freeWorktreePath = (
  folder: string,
  name: string,
  knownPaths: ReadonlyArray<string>,
): Effect.Effect<string, EventLogError | FileError, SessionRegistry | FileReader | Path.Path> =>
  Effect.gen(function* () {
    const { join } = yield* Path.Path
    const onDisk = (yield* (yield* FileReader).list(folder)).map((entry) => join(folder, entry.name))
    const claimed = (yield* knownWorkers).flatMap((record) => (record.abandoned ? [] : (record.worktree_path ?? [])))
    return firstFree(join(folder, slugOf(name)), [...onDisk, ...claimed, ...knownPaths])
  })

/** Where to look when no directory is given. */
export const likelyDirectories: Effect.Effect<
  ReadonlySet<string>,
  EventLogError,
  SessionRegistry | Host
> = Effect.zipWith(
  Host,
  knownWorkers,
  (host, records) => new Set([host.cwd, ...records.flatMap((record) => record.main_repo_path ?? [])]),
)

const holdsFiles = (folder: string): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.flatMap(
    Effect.flatMap(FileReader, (reader) => reader.list(folder)),
    Effect.exists(({ name, kind }) => (kind === "directory" ? holdsFiles(`${folder}/${name}`) : Effect.succeed(true))),
  )

/** The subfolders of `folder` that neither are nor hold a worktree. Nothing can tell whether their files are work. */
export const listOrphans = (
  repo: string,
  folder: string,
  worktreePaths: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<WorktreeFacts>, FileError, FileReader> =>
  Effect.gen(function* () {
    const orphans = (yield* (yield* FileReader).list(folder))
      .flatMap(({ name, kind }) => (kind === "directory" ? [`${folder}/${name}`] : []))
      .filter((path) => !worktreePaths.some((worktree) => isWithin(worktree, path)))
    const unknown = {
      repo,
      branch: null,
      commit: null,
      registered: false,
      commitsAhead: 0,
      isOurs: false,
      workerId: null,
    }
    return yield* Effect.forEach(orphans, (path) =>
      Effect.map(holdsFiles(path), (isFull) => ({ ...unknown, path, work: isFull ? [ORPHAN_WITH_FILES] : [] })),
    )
  })
