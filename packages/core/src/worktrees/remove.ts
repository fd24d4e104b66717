import { FileSystem } from "@effect/platform"
import type { WorktreeRelease, WorktreeStatus } from "@muster/contracts"
import { Effect, Either } from "effect"
import { containedAt } from "../sandbox/checkout.ts"
import { someOf } from "../someOf.ts"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { runCommands } from "./commands.ts"
import { changedFiles, givenFiles } from "./files.ts"
import { complaintOf, gitMark, toTheEnd, tryGit } from "./git.ts"
import { guestsOf, ORPHAN_WITH_FILES } from "./inventory.ts"
import { commitsAhead } from "./landed.ts"
import { repositoryGone } from "./links.ts"
import { listWorktrees } from "./list.ts"
import { isScratch } from "./naming.ts"
import { readNotes, writeNote } from "./notes.ts"
import {
  type Checkout,
  findRepository,
  listCheckouts,
  type Repository,
  scratchLockOf,
  withRepositoryLock,
} from "./repository.ts"
import { workOrTrouble } from "./work.ts"
import type { BasedWorktree, PruneOptions, ReleaseOptions } from "./Worktrees.ts"

/** A close can't be interrupted, so it waits less long for the lock than a spawn does. Closing again finishes it. */
const RELEASE_MINUTES = 2

/** Returns git's objection, if it has one. Without `force` git checks for work once more, at the last moment. */
const removeCheckout = Effect.fnUntraced(function* (repository: Repository, path: string, force: boolean) {
  const note = (yield* readNotes(repository))[path]
  const isThere = (yield* (yield* FileReader).stat(path)) !== undefined
  if (note !== undefined && isThere) {
    const torn = yield* Effect.either(toTheEnd(runCommands("teardown", repository.root, path, note)))
    if (Either.isLeft(torn) && !force) return [torn.left.message]
  }
  const env = { [WORKER_VARIABLE]: gitMark(path) }
  const remove = (...flags: ReadonlyArray<string>): ReturnType<typeof tryGit> =>
    toTheEnd(
      tryGit(repository.root, ["-c", "status.showUntrackedFiles=normal", "worktree", "remove", ...flags, "--", path], {
        env,
      }),
    )
  // Git's own look for work would run the worktree's filters, outside the sandbox.
  const isContained = (yield* containedAt(path)) !== undefined
  if (isContained && !force) {
    const { uncommitted, untracked } = yield* changedFiles(path, yield* givenFiles(path, note))
    if (uncommitted.length + untracked.length > 0) return [`it has changed (${someOf([...uncommitted, ...untracked])})`]
  }
  const first = yield* force ? remove("-f", "-f") : isContained ? remove("-f") : remove()
  // Git refuses any worktree with submodules or with the set-up's files. The caller has looked at those.
  const hasSetUpFiles = note?.setUp !== undefined || Object.keys(note?.included ?? {}).length > 0
  const isExpected =
    first.stderr.includes("containing submodules") || (hasSetUpFiles && first.stderr.includes("modified or untracked"))
  const output = isExpected ? yield* remove("-f") : first
  if (output.exitCode !== 0) return [`git won't remove it: ${complaintOf(output).split("\n")[0]}`]
  // On a full disk the note stays, which does no harm.
  yield* Effect.ignoreLogged(writeNote(repository, path, undefined))
  return []
})

export const releaseWorktree = Effect.fnUntraced(function* (
  { base, target, path, branch, repo }: BasedWorktree,
  { discard = false, dropEmptyBranch = false }: ReleaseOptions = {},
) {
  const outcome = (keptBecause: ReadonlyArray<string>, ahead: number, checkout?: Checkout): WorktreeRelease => ({
    path,
    branch: checkout?.branch ?? branch,
    repo,
    removed: keptBecause.length === 0,
    ...(keptBecause.length === 0 && checkout === undefined && { wasGone: true }),
    keptBecause,
    commitsAhead: ahead,
  })
  const reader = yield* FileReader
  const holdsFiles = Effect.map(reader.list(path), ({ length }) => length > 0)
  const repository = yield* findRepository(repo)
  if (repository === undefined)
    return outcome((yield* holdsFiles) ? [ORPHAN_WITH_FILES] : discard ? [] : [repositoryGone(repo)], 0)

  return yield* Effect.gen(function* () {
    const real = (yield* reader.realPath(path)) ?? path
    const [main, ...checkouts] = yield* listCheckouts(repo)
    const checkout = checkouts.find((other) => other.path === real)
    const ahead = yield* commitsAhead(repository.root, `refs/heads/${checkout?.branch ?? branch}`, { base, target })
    if (checkout === undefined) {
      if (yield* holdsFiles) return outcome([ORPHAN_WITH_FILES], ahead)
    } else {
      const note = (yield* readNotes(repository))[real]
      const force = discard || checkout.isHalfMade
      const work = force
        ? []
        : [...(yield* workOrTrouble(repository, checkout, checkouts, note)), ...(yield* guestsOf(path))]
      const obstacles = work.length > 0 ? work : yield* removeCheckout(repository, real, force)
      if (obstacles.length > 0) return outcome(obstacles, ahead, checkout)
    }
    const isCheckedOut = [main, ...checkouts].some((other) => other !== checkout && other?.branch === branch)
    // Git deletes the branch only if it still points at the base.
    if (dropEmptyBranch && base !== null && !isCheckedOut)
      yield* tryGit(repo, ["update-ref", "-d", `refs/heads/${branch}`, base])
    return outcome([], ahead, checkout)
  }).pipe(withRepositoryLock(repository, RELEASE_MINUTES))
})

/** Scratch worktrees that a merge left when the machine went down. They hold nothing of their own. */
const removeScratches = Effect.fnUntraced(function* (repository: Repository) {
  const left = (yield* listCheckouts(repository.root)).filter(({ path }) => isScratch(path))
  for (const { path } of left) {
    const lock = scratchLockOf(repository, path.slice(path.lastIndexOf("/") + 1))
    const isInUse = (yield* (yield* FileReader).stat(lock)) && !(yield* (yield* FileLock).tryAcquire(lock))
    if (!isInUse) yield* removeCheckout(repository, path, true)
  }
}, Effect.scoped)

/** Judges and removes under the lock, so that no worktree is made or restored in between. */
export const pruneWorktrees = Effect.fnUntraced(
  function* (repository: Repository, { orphansOnly = false }: PruneOptions) {
    const fs = yield* FileSystem.FileSystem
    const removed: Array<WorktreeStatus> = []
    const kept: Array<WorktreeStatus> = []
    yield* removeScratches(repository)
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
