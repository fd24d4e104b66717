import { Path } from "@effect/platform"
import { type FileError, WorktreeError } from "@muster/contracts"
import { Effect, Scope } from "effect"
import type { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { realLocation } from "../system/paths.ts"
import { takeLock } from "../system/patience.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { complaintOf, git, type GitError, type GitServices, SLOW_MINUTES, tryGit } from "./git.ts"
import { WORKTREES_FOLDER } from "./naming.ts"

export interface Repository {
  /** The main checkout or, where there is none, `gitDir`. */
  readonly root: string
  /** The `.git` folder that all its worktrees share. */
  readonly gitDir: string
  /** Its own folder for worktrees, as against the one outside. */
  readonly folder: string
}

/** One entry of `git worktree list`. */
export interface Checkout {
  readonly path: string
  readonly commit: string | null
  readonly branch: string | null
  readonly isLocked: boolean
  /** Git was killed while it checked the files out. */
  readonly isHalfMade: boolean
}

/** The main checkout comes first. */
export const listCheckouts = (dir: string): Effect.Effect<ReadonlyArray<Checkout>, GitError, GitServices> =>
  Effect.map(git(dir, ["worktree", "list", "--porcelain"]), (output) =>
    output.split(/\n\n(?=worktree )/).map((entry) => ({
      // A path may hold line feeds, and `-z` is newer than some distributions' git.
      path: /^worktree (.*?)\n(?:HEAD [0-9a-f]+|bare)(?:\n|$)/s.exec(entry)?.[1] ?? "",
      commit: /^HEAD ([0-9a-f]+)$/m.exec(entry)?.[1] ?? null,
      branch: /^branch refs\/heads\/(.+)$/m.exec(entry)?.[1] ?? null,
      isLocked: /^locked(?! initializing$)/m.test(entry),
      isHalfMade: /^locked initializing$/m.test(entry),
    })),
  )

/** What git makes of a real path: the shared git folder and, inside a checkout, its top. */
const locate = Effect.fnUntraced(function* (dir: string) {
  const output = yield* tryGit(dir, ["rev-parse", "--show-cdup", "--git-common-dir"], { isUnknown: true })
  if (output.stderr.includes("not a git repository")) return undefined
  if (output.exitCode !== 0)
    return yield* new WorktreeError({ message: `git can't read the repository at ${dir}: ${complaintOf(output)}` })
  const { resolve } = yield* Path.Path
  // Outside a checkout, as in a bare repository, git prints no way up.
  const [, up, commonDir = ""] = /^(?:((?:\.\.\/)*)\n)?(.+)\n$/s.exec(output.stdout) ?? []
  return { gitDir: yield* realLocation(resolve(dir, commonDir)), top: up === undefined ? undefined : resolve(dir, up) }
})

/** For a submodule, git lists its git folder in place of the checkout, and that folder's config names the checkout. */
const mainCheckoutOf = Effect.fnUntraced(function* (gitDir: string) {
  const listed = (yield* listCheckouts(gitDir))[0]?.path ?? gitDir
  const { exitCode, stdout } = yield* tryGit(listed, ["rev-parse", "--show-toplevel"])
  return exitCode === 0 ? stdout.replace(/\n$/, "") : listed
})

/** Beside the git folder, since any checkout of a bare repository may be removed with all that it ignores. */
const folderOfBare = Effect.fnUntraced(function* (gitDir: string) {
  const parent = (yield* Path.Path).dirname(gitDir)
  const isOwnParent = (yield* locate(parent))?.gitDir === gitDir
  return isOwnParent ? `${parent}/${WORKTREES_FOLDER}` : `${gitDir.replace(/\.git$/, "")}${WORKTREES_FOLDER}`
})

/** Undefined if `dir` is missing or in no repository, or git isn't installed. */
export const findRepository = Effect.fnUntraced(function* (dir: string) {
  const real = yield* (yield* FileReader).realPath(dir)
  if (real === undefined || (yield* (yield* ProcessLauncher).which("git")) === undefined) return undefined
  const found = yield* locate(real)
  if (found === undefined) return undefined
  const { gitDir, top } = found
  const isMain = top !== undefined && (yield* git(real, ["rev-parse", "--absolute-git-dir"])) === gitDir
  const root = isMain ? top : yield* mainCheckoutOf(gitDir)
  const folder = root === gitDir ? yield* folderOfBare(gitDir) : `${root}/${WORKTREES_FOLDER}`
  const repository: Repository = { gitDir, root, folder }
  return repository
})

export const notARepository = (dir: string): WorktreeError =>
  new WorktreeError({ message: `${dir} isn't in a git repository, or git isn't installed.` })

export const requireRepository = Effect.fnUntraced(function* (dir: string) {
  return (yield* findRepository(dir)) ?? (yield* notARepository(dir))
})

/** One change to a repository's worktrees at a time, across processes: git's own commands trip over each other. */
export const withRepositoryLock =
  ({ gitDir }: Repository, minutes: number = SLOW_MINUTES) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | FileError, R | FileLock> =>
    // A scope of its own, so that the finalizers which `effect` adds outlive the lock.
    Effect.scopedWith((scope) =>
      Effect.zipRight(Scope.extend(takeLock(`${gitDir}/muster.lock`, `${minutes} minutes`), scope), effect),
    )

/** Held for as long as the scratch worktree of that name is in use. */
export const scratchLockOf = ({ gitDir }: Repository, name: string): string => `${gitDir}/muster-scratch/${name}`
