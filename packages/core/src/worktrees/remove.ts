import { FileSystem } from "@effect/platform"
import type { WorktreeRelease, WorktreeStatus } from "@muster/contracts"
import { Effect } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { isWithin } from "../system/paths.ts"
import { complaintOf, tryGit } from "./git.ts"
import { guestsOf, knownWorkers, ORPHAN_WITH_FILES, statusOf, type Surveyed, surveyOrphans } from "./inventory.ts"
import { WORKTREES_FOLDER } from "./naming.ts"
import { readNotes, writeNote } from "./notes.ts"
import { type Checkout, findRepository, listCheckouts, type Repository, withRepositoryLock } from "./repository.ts"
import { commitsAhead, workIn } from "./work.ts"
import type { BasedWorktree, PruneOptions, ReleaseOptions } from "./Worktrees.ts"

/** Each worktree costs a few git processes. */
const SURVEYS_AT_ONCE = 4

/** A worktree that git can't read may hold anything. */
const workOrTrouble = (...args: Parameters<typeof workIn>): ReturnType<typeof workIn> =>
  Effect.catchTag(workIn(...args), "WorktreeError", ({ message }) => Effect.succeed([message]))

/** Returns git's objection, if it has one. Without `force` git checks for work once more, at the last moment. */
const removeCheckout = Effect.fnUntraced(function* (repository: Repository, path: string, force: boolean) {
  const args = ["-c", "status.showUntrackedFiles=normal", "worktree", "remove", ...(force ? ["-f", "-f"] : [])]
  const output = yield* tryGit(repository.root, [...args, "--", path])
  if (output.exitCode !== 0) return [`git won't remove it: ${complaintOf(output).split("\n")[0]}`]
  yield* writeNote(repository, path, undefined)
  return []
})

export const releaseWorktree = Effect.fnUntraced(function* (
  { base, path, branch, repo }: BasedWorktree,
  { discard = false, dropEmptyBranch = false }: ReleaseOptions = {},
) {
  const outcome = (keptBecause: ReadonlyArray<string>, ahead: number): WorktreeRelease => ({
    path,
    branch,
    repo,
    removed: keptBecause.length === 0,
    keptBecause,
    commitsAhead: ahead,
  })
  const reader = yield* FileReader
  const holdsFiles = Effect.map(reader.list(path), ({ length }) => length > 0)
  const repository = yield* findRepository(repo)
  if (repository === undefined) return outcome((yield* holdsFiles) ? [ORPHAN_WITH_FILES] : [], 0)

  return yield* Effect.gen(function* () {
    const real = (yield* reader.realPath(path)) ?? path
    const [, ...checkouts] = yield* listCheckouts(repo)
    const checkout = checkouts.find((other) => other.path === real)
    const ahead = yield* commitsAhead(repository, `refs/heads/${branch}`, base)
    if (checkout === undefined) {
      if (yield* holdsFiles) return outcome([ORPHAN_WITH_FILES], ahead)
    } else {
      const note = (yield* readNotes(repository))[real]
      const force = discard || checkout.isHalfMade
      const work = force
        ? []
        : [...(yield* workOrTrouble(repository, checkout, checkouts, note)), ...(yield* guestsOf(path))]
      const obstacles = work.length > 0 ? work : yield* removeCheckout(repository, real, force)
      if (obstacles.length > 0) return outcome(obstacles, ahead)
    }
    const isCheckedOut = (yield* listCheckouts(repo)).some((other) => other.branch === branch)
    // Git deletes the branch only if it still points at the base.
    if (dropEmptyBranch && base !== null && !isCheckedOut)
      yield* tryGit(repo, ["update-ref", "-d", `refs/heads/${branch}`, base])
    return outcome([], ahead)
  }).pipe(withRepositoryLock(repository))
})

export const listWorktrees = Effect.fnUntraced(function* (repository: Repository) {
  const { root } = repository
  const { home } = yield* Settings
  const folder = yield* (yield* FileReader).realPath(`${root}/${WORKTREES_FOLDER}`)
  const [, ...checkouts] = yield* listCheckouts(root)
  const notes = yield* readNotes(repository)
  const records = yield* knownWorkers
  const shown = checkouts.filter(
    ({ path }) =>
      path in notes ||
      isWithin(path, folder ?? `${root}/${WORKTREES_FOLDER}`) ||
      records.some((record) => record.worktree_path === path),
  )
  const survey = Effect.fnUntraced(function* (checkout: Checkout) {
    const { path, branch, commit } = checkout
    const note = notes[path]
    const surveyed: Surveyed = {
      path,
      branch,
      commit,
      repo: root,
      registered: true,
      commitsAhead: commit === null ? 0 : yield* commitsAhead(repository, commit, note?.base ?? null),
      work: yield* workOrTrouble(repository, checkout, checkouts, note),
      isOurs: note?.home === home,
      workerId: note?.workerId ?? null,
    }
    const status = statusOf(surveyed, records)
    return checkout.isLocked ? { ...status, keptBecause: [...status.keptBecause, "it is locked"] } : status
  })
  const paths = checkouts.map(({ path }) => path)
  // Where .worktrees is a link, the folder behind it may hold anything.
  const orphans = folder === `${root}/${WORKTREES_FOLDER}` ? yield* surveyOrphans(root, folder, paths) : []
  return [
    ...(yield* Effect.forEach(shown, survey, { concurrency: SURVEYS_AT_ONCE })),
    ...orphans.map((orphan) => statusOf(orphan, records)),
  ]
})

/** Judges and removes under the lock, so that no worktree is made or restored in between. */
export const pruneWorktrees = Effect.fnUntraced(
  function* (repository: Repository, { orphansOnly = false }: PruneOptions) {
    const fs = yield* FileSystem.FileSystem
    const removed: Array<WorktreeStatus> = []
    const kept: Array<WorktreeStatus> = []
    for (const status of yield* listWorktrees(repository)) {
      if (status.keptBecause.length > 0 || (orphansOnly && status.registered)) kept.push(status)
      else {
        const keptBecause = status.registered
          ? yield* removeCheckout(repository, status.path, false)
          : yield* Effect.as(fs.remove(status.path, { recursive: true }), [])
        if (keptBecause.length === 0) removed.push(status)
        else kept.push({ ...status, keptBecause })
      }
    }
    return { removed, kept }
  },
  (pruning, repository) => withRepositoryLock(repository)(pruning),
)
