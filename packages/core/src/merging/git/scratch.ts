import { type MergeStrategy, WorktreeError } from "@muster/contracts"
import { Effect, Random } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { removePrivate } from "../../system/privateFiles.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { hideWorktrees } from "../../worktrees/create.ts"
import { complaintOf, entriesOf, git, linesOf, toTheEnd, tryGit } from "../../worktrees/git.ts"
import { trialMerge } from "../../worktrees/landed.ts"
import { isScratch, SCRATCH_PREFIX } from "../../worktrees/naming.ts"
import { mergeLockOf, type Repository, withRepositoryLock } from "../../worktrees/repository.ts"
import type { Blueprint } from "../Branches.ts"
import { commandMark, ifKilled } from "./leftovers.ts"

/** The worktree in which a merged result is built and checked. It lies beside the workers', and sees what they see. */
export interface Scratch {
  readonly path: string
  /** Its own git folder, which goes with it. */
  readonly gitDir: string
  readonly lock: string
}

const scratchNamed = (repository: Repository, name: string): Scratch => ({
  path: `${repository.folder}/${name}`,
  gitDir: `${repository.gitDir}/worktrees/${name}`,
  lock: mergeLockOf(repository),
})

/** Git is faster at it, but refuses one that is half made. */
const removeScratch = Effect.fnUntraced(function* (repository: Repository, { path, gitDir }: Scratch) {
  yield* tryGit(repository.root, ["worktree", "remove", "--force", "--force", "--", path])
  yield* Effect.forEach([gitDir, path], removePrivate)
})

/** Whoever holds the merge lock has made none yet, so those that are there were left by a kill. */
export const sweepScratches = Effect.fnUntraced(function* (repository: Repository) {
  const [reader, tracker] = [yield* FileReader, yield* ProcessTracker]
  const entries = yield* Effect.forEach([repository.folder, `${repository.gitDir}/worktrees`], reader.list)
  for (const name of new Set(entries.flat().flatMap(({ name }) => (isScratch(name) ? [name] : [])))) {
    const scratch = scratchNamed(repository, name)
    for (const mark of [scratch.lock, scratch.path])
      yield* tracker.terminate({ workerId: commandMark(mark), roots: [] })
    yield* removeScratch(repository, scratch).pipe(
      withRepositoryLock(repository),
      Effect.catchAll(({ message }) => Effect.logWarning(message)),
    )
  }
})

export const openScratch = Effect.fnUntraced(function* (repository: Repository, commit: string) {
  const suffix = (yield* Random.nextIntBetween(0, 2 ** 32)).toString(16).padStart(8, "0")
  const scratch = scratchNamed(repository, `${SCRATCH_PREFIX}${suffix}`)
  // The pause lets a check be ended first.
  const remove = `sleep 2; git -C "$1" worktree remove --force --force -- "$2"`
  yield* ifKilled(scratch.lock, remove, [repository.root, scratch.path])
  yield* Effect.addFinalizer(() =>
    removeScratch(repository, scratch).pipe(
      withRepositoryLock(repository),
      toTheEnd,
      Effect.catchAll(({ message }) => Effect.logWarning(message)),
    ),
  )
  yield* Effect.gen(function* () {
    yield* hideWorktrees(repository)
    yield* git(repository.root, ["worktree", "add", "--quiet", "--detach", "--", scratch.path, commit])
  }).pipe(withRepositoryLock(repository))
  return scratch
})

/** Settings for a git outside the main checkout. Hooks may be in an ignored folder of it, as husky's are. */
export const withUsersHooks = Effect.fnUntraced(function* ({ root }: Repository) {
  return ["-c", `core.hooksPath=${yield* git(root, ["rev-parse", "--path-format=absolute", "--git-path", "hooks"])}`]
})

export const unmergedIn = Effect.fnUntraced(function* (dir: string) {
  const entries = entriesOf(yield* git(dir, ["ls-files", "--unmerged", "-z"]))
  return [...new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)))]
})

/** Runs a git that merges, and gives its conflicts. It fails for any other refusal, such as a hook's. */
export const conflictsOf = Effect.fnUntraced(function* (
  dir: string,
  settings: ReadonlyArray<string>,
  args: ReadonlyArray<string>,
) {
  // A recorded resolution that git staged by itself would hide the conflict.
  const output = yield* tryGit(dir, [...settings, "-c", "rerere.autoUpdate=false", ...args])
  const conflicts = output.exitCode === 0 ? [] : yield* unmergedIn(dir)
  if (output.exitCode === 0 || conflicts.length > 0) return conflicts
  return yield* new WorktreeError({ message: `git ${args[0]} was refused: ${complaintOf(output)}` })
})

interface Site extends Blueprint {
  readonly dir: string
  readonly hooks: ReadonlyArray<string>
}

const mergeCommit = ({ dir, hooks, tip, messages }: Site): ReturnType<typeof conflictsOf> =>
  conflictsOf(dir, hooks, ["merge", "--quiet", "--no-edit", "-m", messages.merge, tip])

const squash = Effect.fnUntraced(function* ({ dir, hooks, onto, tip, messages }: Site) {
  const conflicts = yield* conflictsOf(dir, hooks, ["merge", "--quiet", "--squash", "--ff", tip])
  if (conflicts.length > 0 || (yield* tryGit(dir, ["diff-index", "--cached", "--quiet", onto])).exitCode === 0)
    return conflicts
  const own = linesOf(yield* git(dir, ["rev-list", "--no-merges", "--reverse", "--format=%s", `${onto}..${tip}`]))
  const [first = "", ...rest] = own
  const subjects = own.flatMap((line) => (/^commit [0-9a-f]{40,}$/.test(line) ? [] : [`- ${line}`]))
  const message =
    rest.length === 1
      ? [`--reuse-message=${first.slice("commit ".length)}`]
      : ["-m", messages.squash, "-m", subjects.join("\n")]
  return yield* conflictsOf(dir, hooks, ["commit", "--quiet", "--cleanup=whitespace", ...message])
})

/** A rebase drops merge commits, and with them how their conflicts were resolved. Such a branch goes as one commit. */
const rebase = Effect.fnUntraced(function* (site: Site) {
  const { dir, hooks, onto, tip } = site
  const options = ["--quiet", "--no-autosquash", "--no-update-refs", "--no-fork-point"]
  const conflicts = yield* conflictsOf(
    dir,
    [...hooks, "-c", "rebase.rebaseMerges=false"],
    ["rebase", ...options, onto, tip],
  )
  if ((yield* git(dir, ["rev-list", "--merges", "-1", `${onto}..${tip}`])) === "") return conflicts
  const replayed = conflicts.length === 0 ? yield* git(dir, ["rev-parse", "HEAD^{tree}"]) : undefined
  if (replayed !== undefined && replayed === (yield* trialMerge(dir, onto, tip))?.tree) return []
  yield* tryGit(dir, ["rebase", "--quit"])
  yield* git(dir, ["reset", "--quiet", "--hard", onto])
  return yield* squash(site)
})

const STRATEGIES: Record<MergeStrategy, (site: Site) => ReturnType<typeof conflictsOf>> = {
  merge: mergeCommit,
  squash,
  rebase,
}

/** Takes the scratch worktree from `onto` to the merged result, or gives the conflicts. */
export const buildIn = Effect.fnUntraced(function* (repository: Repository, { path }: Scratch, plan: Blueprint) {
  return yield* STRATEGIES[plan.strategy]({ ...plan, dir: path, hooks: yield* withUsersHooks(repository) })
})
