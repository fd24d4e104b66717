import { Effect, Random } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileLock } from "../../system/FileLock.ts"
import { FileReader } from "../../system/FileReader.ts"
import { takeLock } from "../../system/patience.ts"
import { makePrivateFolder, removePrivate } from "../../system/privateFiles.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { addCheckout, makeRoomFor } from "../../worktrees/create.ts"
import { gitMark, toTheEnd, tryGit } from "../../worktrees/git.ts"
import { isScratch, SCRATCH_PREFIX } from "../../worktrees/naming.ts"
import { outsideFolder } from "../../worktrees/places.ts"
import { listCheckouts, type Repository, scratchLockOf, withRepositoryLock } from "../../worktrees/repository.ts"
import { atWorkIn, commandMark, ifKilled } from "./leftovers.ts"

/** The worktrees in which merged results are built and checked. They lie beside the tasks', and see what those see. */

/** Git is faster at it, but refuses one that is half made. Needs the scratch's lock, which goes with it. */
const removeScratch = Effect.fnUntraced(function* (repository: Repository, name: string, path: string) {
  yield* Effect.gen(function* () {
    yield* tryGit(repository.root, ["worktree", "remove", "--force", "--force", "--", path])
    yield* Effect.forEach(
      [`${repository.gitDir}/worktrees/${name}`, path, scratchLockOf(repository, name)],
      removePrivate,
    )
  }).pipe(
    withRepositoryLock(repository),
    toTheEnd,
    Effect.catchAll(({ message }) => Effect.logWarning(message)),
  )
})

/** One whose lock is free was left by a kill. */
const sweepScratches = Effect.fnUntraced(function* (repository: Repository, folder: string) {
  const [reader, tracker, locks] = [yield* FileReader, yield* ProcessTracker, yield* FileLock]
  const folders = [folder, `${repository.gitDir}/worktrees`, scratchLockOf(repository, "")]
  const entries = (yield* Effect.forEach(folders, reader.list)).flat()
  for (const name of new Set(entries.flatMap(({ name }) => (isScratch(name) ? [name] : [])))) {
    if (!(yield* locks.tryAcquire(scratchLockOf(repository, name)))) continue
    // It may have been made while the worktrees had another folder.
    const listed = (yield* listCheckouts(repository.root)).find(({ path }) => path.endsWith(`/${name}`))
    const path = listed?.path ?? `${folder}/${name}`
    for (const workerId of [commandMark(path), gitMark(path)]) yield* tracker.terminate({ workerId, roots: [] })
    yield* removeScratch(repository, name, path)
  }
}, Effect.scoped)

/** Gives its path. */
export const openScratch = Effect.fnUntraced(function* (
  repository: Repository,
  commit: string,
  sandbox: boolean | undefined,
) {
  const role = (sandbox ?? (yield* Settings.current).sandbox.enabled) && "check"
  yield* makePrivateFolder(scratchLockOf(repository, ""))
  const folder = yield* outsideFolder(repository.root)
  yield* sweepScratches(repository, folder)
  const name = `${SCRATCH_PREFIX}${(yield* Random.nextIntBetween(0, 2 ** 32)).toString(16).padStart(8, "0")}`
  const path = `${folder}/${name}`
  yield* takeLock(scratchLockOf(repository, name))
  // The pause lets a check be ended first.
  yield* ifKilled(name, `sleep 2; git -C "$1" worktree remove --force --force -- "$2"`, [repository.root, path])
  yield* Effect.addFinalizer(() => removeScratch(repository, name, path))
  yield* Effect.gen(function* () {
    yield* makeRoomFor(repository, path)
    yield* atWorkIn(path, addCheckout(repository, path, commit, { role, options: ["--detach"] }))
  }).pipe(withRepositoryLock(repository))
  return path
})
