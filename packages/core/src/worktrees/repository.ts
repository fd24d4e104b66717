import { Path } from "@effect/platform"
import { type FileError, WorktreeError } from "@muster/contracts"
import { Effect, Scope } from "effect"
import { FileLock } from "../system/FileLock.ts"
import { FileReader } from "../system/FileReader.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { complaintOf, git, type GitError, type GitServices, tryGit } from "./git.ts"

export interface Repository {
  /** The main checkout. */
  readonly root: string
  /** The `.git` folder that all its worktrees share. */
  readonly gitDir: string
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

/** Undefined if `dir` is missing or in no repository, or git isn't installed. */
export const findRepository = Effect.fnUntraced(function* (dir: string) {
  const real = yield* (yield* FileReader).realPath(dir)
  if (real === undefined || (yield* (yield* ProcessLauncher).which("git")) === undefined) return undefined
  const output = yield* tryGit(real, ["rev-parse", "--show-cdup", "--git-common-dir"])
  if (output.stderr.includes("not a git repository")) return undefined
  if (output.exitCode !== 0)
    return yield* new WorktreeError({ message: `git can't read the repository at ${dir}: ${complaintOf(output)}` })
  const { resolve } = yield* Path.Path
  // Outside a checkout, as in a bare repository, git prints no way up.
  const [, up, commonDir = ""] = /^(?:((?:\.\.\/)*)\n)?(.+)\n$/s.exec(output.stdout) ?? []
  const gitDir = resolve(real, commonDir)

  // For a submodule, git lists its `.git` folder in place of the checkout.
  const isOwnCheckout = up !== undefined && (yield* git(real, ["rev-parse", "--absolute-git-dir"])) === gitDir
  const root = isOwnCheckout ? resolve(real, up) : ((yield* listCheckouts(real))[0]?.path ?? gitDir)
  const repository: Repository = { gitDir, root }
  return repository
})

export const notARepository = (dir: string): WorktreeError =>
  new WorktreeError({ message: `${dir} isn't in a git repository, or git isn't installed.` })

export const requireRepository = Effect.fnUntraced(function* (dir: string) {
  return (yield* findRepository(dir)) ?? (yield* notARepository(dir))
})

/** One change to a repository's worktrees at a time, across processes: git's own commands trip over each other. */
export const withRepositoryLock =
  ({ gitDir }: Repository) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | FileError, R | FileLock> =>
    // A scope of its own, so that the finalizers which `effect` adds outlive the lock.
    Effect.scopedWith((scope) =>
      FileLock.pipe(
        Effect.flatMap((lock) => Scope.extend(lock.acquire(`${gitDir}/muster.lock`), scope)),
        Effect.zipRight(effect),
      ),
    )
