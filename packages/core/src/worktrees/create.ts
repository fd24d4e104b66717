import { FileSystem, Path } from "@effect/platform"
import { WorktreeError } from "@muster/contracts"
import { Effect, Exit } from "effect"
import { Settings } from "../settings/Settings.ts"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { isWithin, realLocation } from "../system/paths.ts"
import { changedFiles } from "./files.ts"
import { furnish } from "./furnish.ts"
import { branchAt, commitOf, git, tryGit } from "./git.ts"
import { freeWorktreePath } from "./inventory.ts"
import { requireRepositoryOf } from "./links.ts"
import { firstFree, slugOf, WORKTREES_FOLDER } from "./naming.ts"
import { type Note, writeNote } from "./notes.ts"
import { findRepository, listCheckouts, type Repository, requireRepository, withRepositoryLock } from "./repository.ts"
import { workOrTrouble } from "./work.ts"
import type { BasedWorktree, CreatedWorktree, CreateWorktree } from "./Worktrees.ts"

const refuse = (message: string): WorktreeError => new WorktreeError({ message })

const resolveBase = Effect.fnUntraced(function* (dir: string, base: string | undefined) {
  const commit = yield* commitOf(dir, base ?? "HEAD")
  if (commit !== undefined) return commit
  return yield* refuse(
    base === undefined
      ? `The repository at ${dir} has no commit to make a worktree from. Commit something first, or add --no-worktree.`
      : `The base "${base}" is no branch, tag or commit of the repository at ${dir}.`,
  )
})

const checkBranchName = Effect.fnUntraced(function* (root: string, branch: string) {
  // Git prints the name back, unless it is invalid or a shorthand such as @{-1}.
  if ((yield* tryGit(root, ["check-ref-format", "--branch", branch])).stdout !== `${branch}\n`)
    yield* refuse(`"${branch}" can't be a branch's name. Use letters, digits, - and /, as in fix/login.`)
})

/** Through the repository's private exclude file, since .gitignore is the user's. */
const hideWorktrees = Effect.fnUntraced(function* ({ gitDir }: Repository) {
  const fs = yield* FileSystem.FileSystem
  const [file, pattern] = [`${gitDir}/info/exclude`, `/${WORKTREES_FOLDER}`]
  const text = (yield* (yield* FileReader).readText(file)) ?? ""
  if (text.split(/\r?\n/).includes(pattern)) return
  yield* fs.makeDirectory(`${gitDir}/info`, { recursive: true })
  yield* fs.writeFileString(file, `${/[^\n]$/.test(text) ? "\n" : ""}${pattern}\n`, { flag: "a" })
})

const checkoutOfTarget = Effect.fnUntraced(function* (root: string, target: string | undefined) {
  const wanted = target ?? (yield* branchAt(root))
  const path = (yield* listCheckouts(root)).find(({ branch }) => branch === wanted)?.path
  return path && (yield* (yield* FileReader).realPath(path))
})

/** Checks out an existing branch, under the lock. If the scope fails, the worktree goes again. */
const checkOut = Effect.fnUntraced(function* (repository: Repository, worktree: BasedWorktree, workerId?: string) {
  const { root, gitDir } = repository
  const { base, target } = worktree
  const source = root === gitDir ? yield* checkoutOfTarget(root, target) : undefined
  const note: Note = { home: (yield* Settings).home, workerId: workerId ?? null, base, target, source, included: {} }
  if (isWithin(worktree.path, `${root}/${WORKTREES_FOLDER}`)) yield* hideWorktrees(repository)
  yield* (yield* FileSystem.FileSystem).makeDirectory((yield* Path.Path).dirname(worktree.path), { recursive: true })
  // The note comes first, so that what a killed muster leaves behind is known to be its own.
  yield* writeNote(repository, worktree.path, note)
  yield* git(root, ["worktree", "add", "--quiet", "--", worktree.path, worktree.branch])
  return note
})

/** Takes away a worktree that no agent has yet seen. A failing post-checkout hook leaves one, for example. */
const undoCheckOut = Effect.fnUntraced(function* (repository: Repository, path: string) {
  yield* tryGit(repository.root, ["worktree", "remove", "--force", "--force", "--", path])
  yield* writeNote(repository, path, undefined)
})

/** Git records a worktree by its real path. */
const choosePath = Effect.fnUntraced(function* ({ root, folder }: Repository, request: CreateWorktree) {
  const known = (yield* listCheckouts(root)).map(({ path }) => path)
  if (request.path === undefined) return yield* freeWorktreePath(yield* realLocation(folder), request.name, known)
  const path = yield* realLocation(request.path)
  if (known.includes(path) || (yield* (yield* FileReader).list(path)).length > 0)
    return yield* refuse(`${path} is in use already, so no worktree was made there.`)
  return path
})

const unseenChanges = Effect.fnUntraced(function* (dir: string) {
  if ((yield* git(dir, ["rev-parse", "--is-inside-work-tree"])) !== "true") return []
  const { uncommitted, untracked } = yield* changedFiles(dir)
  const files = [...uncommitted, ...untracked]
  if (files.length === 0) return []
  return [
    `The worker won't see your uncommitted changes (${someOf(files)}). Commit them first, or do without a worktree.`,
  ]
})

export const createWorktree = Effect.fnUntraced(function* (request: CreateWorktree) {
  const repository = yield* requireRepository(request.dir)
  const { root } = repository
  const base = yield* resolveBase(request.dir, request.base)
  const wanted = request.branch ?? slugOf(request.name)
  yield* checkBranchName(root, wanted)
  const target = yield* branchAt(request.dir)

  const [worktree, note] = yield* Effect.gen(function* () {
    const branches = yield* git(root, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])
    const branch = firstFree(wanted, branches.split("\n"))
    const made: BasedWorktree = { path: yield* choosePath(repository, request), branch, repo: root, base, target }
    if (request.onPlanned !== undefined) yield* request.onPlanned(made)
    const undo = Effect.zipRight(
      undoCheckOut(repository, made.path),
      tryGit(root, ["update-ref", "-d", `refs/heads/${branch}`, base]),
    )
    yield* Effect.acquireRelease(git(root, ["branch", "--no-track", "--", branch, base]), (_, exit) =>
      Exit.isSuccess(exit) ? Effect.void : Effect.ignoreLogged(undo.pipe(withRepositoryLock(repository))),
    )
    return [made, yield* checkOut(repository, made, request.workerId)] as const
  }).pipe(withRepositoryLock(repository))
  const lacking = yield* furnish(repository, worktree.path, note)

  const cwd = (yield* Path.Path).resolve(worktree.path, yield* git(request.dir, ["rev-parse", "--show-prefix"]))
  const warnings = [...(yield* unseenChanges(request.dir)), ...lacking]
  if (request.branch !== undefined && worktree.branch !== request.branch)
    warnings.push(`The branch ${request.branch} is taken, so the worker is on ${worktree.branch}.`)
  if ((yield* (yield* FileReader).stat(cwd)) === undefined) {
    yield* (yield* FileSystem.FileSystem).makeDirectory(cwd, { recursive: true })
    warnings.push(`Nothing in ${request.dir} is committed, so the worker starts in an empty folder.`)
  }
  const created: CreatedWorktree = { worktree, cwd, warnings }
  return created
}, Effect.scoped)

export const restoreWorktree = Effect.fnUntraced(function* (worktree: BasedWorktree, workerId?: string) {
  const { path, branch, repo } = worktree
  const isThere = Effect.flatMap(FileReader, (reader) => Effect.map(reader.list(path), ({ length }) => length > 0))
  const repository = yield* (yield* isThere) ? findRepository(repo) : requireRepositoryOf(worktree)
  if (repository === undefined) return
  const note = yield* Effect.gen(function* () {
    const listed = (yield* listCheckouts(repo)).find((checkout) => checkout.path === path)
    if (listed?.isHalfMade) yield* undoCheckOut(repository, path)
    if (yield* isThere) return undefined
    if ((yield* commitOf(repo, `refs/heads/${branch}`)) === undefined)
      return yield* refuse(
        `${path} and its branch are both gone. In ${repo}, run \`git branch ${branch}\` and try again.`,
      )
    // Git still lists a worktree whose folder was deleted by hand.
    if (listed !== undefined && !listed.isHalfMade) {
      const work = yield* workOrTrouble(repository, listed, [], undefined)
      if (work.length > 0)
        return yield* refuse(
          `${path} is gone, but git still holds ${work.join("; ")}. Put the folder back, or close its worker with --discard.`,
        )
      yield* git(repo, ["worktree", "remove", "--", path])
    }
    const undo = Effect.whenEffect(undoCheckOut(repository, path), isThere).pipe(withRepositoryLock(repository))
    yield* Effect.addFinalizer((exit) => (Exit.isSuccess(exit) ? Effect.void : Effect.ignoreLogged(undo)))
    return yield* checkOut(repository, worktree, workerId)
  }).pipe(withRepositoryLock(repository))
  if (note !== undefined) yield* furnish(repository, path, note)
}, Effect.scoped)
