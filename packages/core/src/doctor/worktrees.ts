import type { WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isOpen } from "../registry/states.ts"
import { FileReader } from "../system/FileReader.ts"
import { isWithin } from "../system/paths.ts"
import { repositoryGone } from "../worktrees/links.ts"
import { type DisconnectedWorktree, Worktrees } from "../worktrees/Worktrees.ts"
import { about, type Check, orOk, problem, type Repair, warning } from "./diagnosis.ts"

/** The record with its paths in the repository's new place. */
const relocated = (
  record: WorkerRecord,
  from: string,
  { repo, recordedPath, path }: DisconnectedWorktree,
): WorkerRecord => {
  const move = (old: string): string =>
    isWithin(old, recordedPath)
      ? `${path}${old.slice(recordedPath.length)}`
      : isWithin(old, from)
        ? `${repo}${old.slice(from.length)}`
        : old
  return {
    ...record,
    project_path: move(record.project_path),
    project_root: move(record.project_root),
    worktree_path: record.worktree_path && move(record.worktree_path),
    main_repo_path: record.main_repo_path && move(record.main_repo_path),
  }
}

/** The log comes first: a worktree that has been reconnected no longer tells where it was. */
const reconnect = (lost: DisconnectedWorktree): Repair =>
  Effect.gen(function* () {
    const [registry, worktrees] = [yield* SessionRegistry, yield* Worktrees]
    const from =
      (yield* registry.list).findLast(({ worktree_path }) => worktree_path === lost.recordedPath)?.main_repo_path ??
      lost.repo
    // Every worker of that repository moves with it, unless another repository has taken its old place.
    const isTaken = yield* worktrees.isRepository(from)
    const isMoved = ({ worktree_path, project_path }: WorkerRecord): boolean =>
      worktree_path === lost.recordedPath || (!isTaken && isWithin(project_path, from))
    if (lost.path !== lost.recordedPath || from !== lost.repo)
      yield* registry.update((records) =>
        Effect.succeed(
          records.filter(isMoved).map((record) => ({ type: "worker_updated", record: relocated(record, from, lost) })),
        ),
      )
    yield* worktrees.reconnect(lost)
  })

const diagnose = Effect.fnUntraced(function* (worktree: DisconnectedWorktree) {
  const { repo, recordedPath, path } = worktree
  const hasLink = (yield* (yield* FileReader).stat(`${path}/.git`)) !== undefined
  const inPlace = hasLink ? `belongs to a repository that has moved to ${repo}` : "has lost its .git file"
  const what = path === recordedPath ? inPlace : `has moved to ${path}`
  return about(path, problem(`The worktree ${recordedPath} ${what}.`, reconnect(worktree)))
})

export const checkWorktrees: Check = Effect.gen(function* () {
  const worktrees = yield* Worktrees
  const lost = yield* worktrees.disconnected
  const disconnected = yield* Effect.forEach(lost, diagnose)
  const stranded = yield* Effect.forEach(
    (yield* (yield* SessionRegistry).list).filter(isOpen),
    ({ name, worktree_path, main_repo_path: repo }) =>
      repo === null || lost.some(({ recordedPath }) => recordedPath === worktree_path)
        ? Effect.succeed([])
        : Effect.map(worktrees.isRepository(repo), (isThere) =>
            isThere ? [] : [warning(`${name}: ${repositoryGone(repo)}.`)],
          ),
  )
  return orOk([...disconnected, ...stranded.flat()], "None is cut off from its repository.")
})
