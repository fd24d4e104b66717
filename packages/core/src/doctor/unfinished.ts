import { explain, type FileError, type WorkerRecord, WorktreeError } from "@muster/contracts"
import { Array, Effect } from "effect"
import { ownership } from "../agents/Agents.ts"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { removePrivate } from "../system/privateFiles.ts"
import { ProcessTracker } from "../system/ProcessTracker.ts"
import { abandon } from "../workers/lifecycle/close.ts"
import { folderOf } from "../workers/store/folder.ts"
import { toResume, worktreeOf } from "../workers/view.ts"
import { Worktrees } from "../worktrees/Worktrees.ts"
import { currentLedger, goneWorkers, isUnchanged, orphanFolders, whileGone, whileOrphan } from "./atRest.ts"
import { about, type Check, type Diagnosis, orOk, problem, warning } from "./diagnosis.ts"

/** It has no conversation to lose. */
const neverRan = ({ process, terminal_id, agent_session_id, last_turn }: WorkerRecord): boolean =>
  process === null && terminal_id === null && agent_session_id === null && last_turn === undefined

/** A close that ran to its end leaves a worktree only if that holds work. */
const unfinishedClose = (
  record: WorkerRecord,
): Effect.Effect<ReadonlyArray<Diagnosis>, WorktreeError | FileError, FileReader | Worktrees> =>
  Effect.gen(function* () {
    const worktrees = yield* Worktrees
    const worktree = worktreeOf(record)
    const path = worktree && (yield* (yield* FileReader).realPath(worktree.path))
    if (!worktree || !path || !(yield* worktrees.isRepository(worktree.repo))) return []
    const status = (yield* worktrees.list(worktree.repo)).find((other) => other.path === path)
    if (status?.worker?.id !== record.session_id || !status.registered || status.keptBecause.length > 0) return []
    const release = Effect.filterOrFail(
      worktrees.release(worktree, { dropEmptyBranch: record.abandoned }),
      ({ removed }) => removed,
      ({ keptBecause }) => new WorktreeError({ message: `${keptBecause.join("; ")}.` }),
    )
    const message = `${record.name} is closed, but its clean worktree ${path} remains.`
    return [about(record.session_id, problem(message, whileGone(record, release)))]
  })

const unfinished = (
  record: WorkerRecord,
  isRecovered: boolean,
): Effect.Effect<ReadonlyArray<Diagnosis>, WorktreeError | FileError, FileReader | Worktrees> => {
  // Another tool made a recovered worker's worktree, and may still count on it.
  if (record.worker_state === "closed") return isRecovered ? Effect.succeed([]) : unfinishedClose(record)
  const undo = Effect.asVoid(Effect.whenEffect(abandon(record.session_id), isUnchanged(record)))
  return Effect.succeed([
    neverRan(record) && !isRecovered
      ? about(record.session_id, problem(`The spawn of ${record.name} was cut short.`, undo))
      : warning(explain({ message: `${record.name} is stopped.`, advice: [toResume(record)] })),
  ])
}

export const checkWorkers: Check = Effect.gen(function* () {
  const gone = yield* goneWorkers
  const { entries } = yield* currentLedger
  const found = yield* Effect.forEach(gone, (record) =>
    unfinished(record, entries.get(record.session_id)?.recovered === true),
  )
  return orOk(found.flat(), "None is stopped, and no spawn or close was cut short.")
})

/** A launch file holds a whole environment, and is deleted by the pane that reads it. */
const unreadLaunchFiles = (
  record: WorkerRecord,
): Effect.Effect<ReadonlyArray<Diagnosis>, FileError, FileReader | Settings> =>
  Effect.gen(function* () {
    const folder = yield* folderOf(record.session_id)
    return (yield* (yield* FileReader).list(folder))
      .filter(({ name }) => name.startsWith("launch-"))
      .map(({ name }) => `${folder}/${name}`)
      .map((path) => problem(`${path} was never read, and may hold secrets.`, whileGone(record, removePrivate(path))))
  })

export const checkFiles: Check = Effect.gen(function* () {
  const tracker = yield* ProcessTracker
  const launchFiles = (yield* Effect.forEach(yield* goneWorkers, unreadLaunchFiles)).flat()
  // While its processes run, the folder is the only proof that they are ours.
  const stale = yield* Effect.filter(yield* orphanFolders, (workerId) =>
    Effect.map(Effect.flatMap(ownership(workerId), tracker.owned), Array.isEmptyReadonlyArray),
  )
  if (stale.length === 0) return orOk(launchFiles, "None is stale.")
  const remove = Effect.forEach(stale, (id) => whileOrphan(id, Effect.flatMap(folderOf(id), removePrivate)), {
    discard: true,
  })
  const message = `Folders in ${(yield* Settings).home}/workers whose workers are long closed or unknown: ${stale.length}.`
  return [...launchFiles, about("folders", warning(message, remove))]
})
