import { FileSystem, Path } from "@effect/platform"
import { type Advice, WorktreeError } from "@muster/contracts"
import { Effect, Exit } from "effect"
import { markContained } from "../sandbox/checkout.ts"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import type { Environment } from "../system/Host.ts"
import { isWithin, realLocation } from "../system/paths.ts"
import { onDisk } from "../system/privateFiles.ts"
import { WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { WITHOUT_WORKTREE } from "./commands.ts"
import { furnish, whatItLacks } from "./furnish.ts"
import { branchAt, commitOf, git, linesOf, tryGit } from "./git.ts"
import { freeWorktreePath } from "./inventory.ts"
import { requireRepositoryOf } from "./links.ts"
import { firstFree, outsideFolderAbove, slugOf, WORKTREES_FOLDER } from "./naming.ts"
import { type Note, writeNote } from "./notes.ts"
import { folderFor, makeOutsideFolder } from "./places.ts"
import { findRepository, listCheckouts, type Repository, requireRepository, withRepositoryLock } from "./repository.ts"
import { workOrTrouble } from "./work.ts"
import type { BasedWorktree, CreatedWorktree, CreateWorktree } from "./Worktrees.ts"

const refuse = (message: string, advice?: Advice): WorktreeError =>
  new WorktreeError({ message, advice: advice && [advice] })

const resolveBase = Effect.fnUntraced(function* (dir: string, base: string | undefined) {
  const commit = yield* commitOf(dir, base ?? "HEAD")
  if (commit !== undefined) return commit
  return yield* refuse(
    base === undefined
      ? `The repository at ${dir} has no commit to make a worktree from. Commit something first.`
      : `The base "${base}" is no branch, tag or commit of the repository at ${dir}.`,
    base === undefined ? WITHOUT_WORKTREE : undefined,
  )
})

const checkBranchName = Effect.fnUntraced(function* (root: string, branch: string) {
  // Git prints the name back, unless it is invalid or a shorthand such as @{-1}.
  if ((yield* tryGit(root, ["check-ref-format", "--branch", branch])).stdout !== `${branch}\n`)
    yield* refuse(`"${branch}" can't be a branch's name. Use letters, digits, - and /, as in fix/login.`)
})

/** A branch's commit: the local one's, or else that of the one remote which has it. */
const findBranch = Effect.fnUntraced(function* (root: string, branch: string) {
  yield* checkBranchName(root, branch)
  const local = yield* commitOf(root, `refs/heads/${branch}`)
  if (local !== undefined) return { commit: local, remoteRef: undefined }
  const refs = yield* Effect.filter(
    linesOf(yield* git(root, ["remote"])).map((remote) => `refs/remotes/${remote}/${branch}`),
    (ref) => Effect.map(commitOf(root, ref), Boolean),
  )
  const remoteRef =
    refs.find((ref) => ref.startsWith("refs/remotes/origin/")) ?? (refs.length === 1 ? refs[0] : undefined)
  if (remoteRef === undefined) return yield* refuse(`The repository at ${root} has no branch "${branch}".`)
  return { commit: yield* resolveBase(root, remoteRef), remoteRef }
})

/** Where the worktree starts, and what its work is measured against. */
const chooseStart = Effect.fnUntraced(function* (root: string, { dir, base, target, checkout }: CreateWorktree) {
  const onto = target === undefined ? undefined : (yield* findBranch(root, target)).commit
  if (checkout === undefined) return { base: yield* resolveBase(dir, base ?? onto), existing: undefined }
  const existing = yield* findBranch(root, checkout)
  const shared = yield* tryGit(dir, ["merge-base", existing.commit, onto ?? "HEAD"])
  return { base: shared.stdout.trim() || existing.commit, existing }
})

/** Through the repository's private exclude file, since .gitignore is the user's. */
const hide = Effect.fnUntraced(function* ({ gitDir }: Repository, pattern: string) {
  const fs = yield* FileSystem.FileSystem
  const file = `${gitDir}/info/exclude`
  const text = (yield* (yield* FileReader).readText(file)) ?? ""
  if (text.split(/\r?\n/).includes(pattern)) return
  yield* fs.makeDirectory(`${gitDir}/info`, { recursive: true })
  yield* fs.writeFileString(file, `${/[^\n]$/.test(text) ? "\n" : ""}${pattern}\n`, { flag: "a" })
})

/** Makes the folder for a worktree at `path`, which the checkout's `git status` won't show. Needs the lock. */
export const makeRoomFor = Effect.fnUntraced(function* (repository: Repository, path: string) {
  const { root } = repository
  const folder = (yield* Path.Path).dirname(path)
  if (isWithin(path, `${root}/${WORKTREES_FOLDER}`)) yield* hide(repository, `/${WORKTREES_FOLDER}`)
  if (outsideFolderAbove(path) !== folder)
    return yield* onDisk(folder, (fs) => fs.makeDirectory(folder, { recursive: true }))
  // As where the home directory is itself a checkout.
  if (isWithin(folder, root)) yield* hide(repository, `*-????????${WORKTREES_FOLDER}/`)
  yield* makeOutsideFolder(folder, root)
})

export const checkoutOfTarget = Effect.fnUntraced(function* (root: string, target: string | undefined) {
  const wanted = target ?? (yield* branchAt(root))
  const path = (yield* listCheckouts(root)).find(({ branch }) => branch === wanted)?.path
  return path && (yield* (yield* FileReader).realPath(path))
})

/** Adds a worktree at a branch or, with `--detach`, at a commit. A contained one gets its files inside the sandbox. */
export const addCheckout = Effect.fnUntraced(function* (
  { root }: Repository,
  path: string,
  revision: string,
  {
    role,
    options = [],
    env,
  }: { readonly role: "work" | "check" | false; readonly options?: ReadonlyArray<string>; readonly env?: Environment },
) {
  // With the lock that git itself takes, one that a kill leaves empty is known to be half made.
  const empty = role ? ["--no-checkout", "--lock", "--reason", "initializing"] : []
  yield* git(root, ["worktree", "add", "--quiet", ...empty, ...options, "--", path, revision], { env })
  if (!role) return
  yield* markContained(path, role)
  yield* git(path, ["checkout", "--quiet", "--force", "--no-recurse-submodules"], { env })
  yield* git(root, ["worktree", "unlock", "--", path])
})

/** Checks out an existing branch, under the lock. If the scope fails, the worktree goes again. */
const checkOut = Effect.fnUntraced(function* (
  repository: Repository,
  worktree: BasedWorktree,
  { workerId, port, checkout }: Pick<CreateWorktree, "workerId" | "port" | "checkout">,
) {
  const { root, gitDir } = repository
  const { base, target } = worktree
  const source = root === gitDir ? yield* checkoutOfTarget(root, target) : undefined
  const note: Note = {
    home: (yield* Settings).home,
    workerId: workerId ?? null,
    port,
    base,
    target,
    source,
    checkout,
    included: {},
  }
  yield* makeRoomFor(repository, worktree.path)
  // The note comes first, so that what a killed muster leaves behind is known to be its own.
  yield* writeNote(repository, worktree.path, note)
  // Marked as the worker's, so that closing it ends a hook that hangs.
  const env = { [WORKER_VARIABLE]: note.workerId ?? "" }
  yield* addCheckout(repository, worktree.path, worktree.branch, { role: worktree.sandbox === true && "work", env })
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
  if (request.path === undefined)
    return yield* freeWorktreePath(yield* folderFor(root, folder, request.outside), request.name, known)
  const path = yield* realLocation(request.path)
  if (known.includes(path) || (yield* (yield* FileReader).list(path)).length > 0)
    return yield* refuse(`${path} is in use already, so no worktree was made there.`)
  return path
})

export const createWorktree = Effect.fnUntraced(function* (request: CreateWorktree) {
  const repository = yield* requireRepository(request.dir)
  const { root } = repository
  const { base, existing } = yield* chooseStart(root, request)
  const wanted = request.checkout ?? request.branch ?? slugOf(request.name)
  yield* checkBranchName(root, wanted)
  const target = request.target ?? (yield* branchAt(request.dir))

  const [worktree, note] = yield* Effect.gen(function* () {
    const branches = yield* git(root, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])
    const branch = existing ? wanted : firstFree(wanted, branches.split("\n"))
    const user = existing && (yield* listCheckouts(root)).find((checkout) => checkout.branch === branch)
    if (user) return yield* refuse(`The branch ${branch} is checked out in ${user.path}. Start from it with --base.`)
    const path = yield* choosePath(repository, request)
    const made: BasedWorktree = { path, branch, repo: root, base, target, ...(!request.base && { start: base }) }
    if (request.onPlanned !== undefined) yield* request.onPlanned(made)
    const isNew = existing === undefined || existing.remoteRef !== undefined
    const undo = Effect.zipRight(
      undoCheckOut(repository, made.path),
      isNew ? tryGit(root, ["update-ref", "-d", `refs/heads/${branch}`, existing?.commit ?? base]) : Effect.void,
    )
    // The reflog tells a later merge that the branch is muster's to remove.
    const how = existing?.remoteRef
      ? ["--track", "--", branch, existing.remoteRef]
      : ["--no-track", "--create-reflog", "--", branch, base]
    yield* Effect.acquireRelease(isNew ? git(root, ["branch", ...how]) : Effect.void, (_, exit) =>
      Exit.isSuccess(exit) ? Effect.void : Effect.ignoreLogged(undo.pipe(withRepositoryLock(repository))),
    )
    return [made, yield* checkOut(repository, { ...made, sandbox: request.sandbox }, request)] as const
  }).pipe(withRepositoryLock(repository))
  const lacking = yield* furnish(repository, worktree.path, note)

  const cwd = (yield* Path.Path).resolve(worktree.path, yield* git(request.dir, ["rev-parse", "--show-prefix"]))
  const warnings = [...(yield* whatItLacks(repository, request.dir, worktree.path, request.outside)), ...lacking]
  if (request.branch !== undefined && worktree.branch !== request.branch)
    warnings.push(`The branch ${request.branch} is taken, so the worker is on ${worktree.branch}.`)
  if ((yield* (yield* FileReader).stat(cwd)) === undefined) {
    yield* (yield* FileSystem.FileSystem).makeDirectory(cwd, { recursive: true })
    warnings.push(`Nothing in ${request.dir} is committed, so the worker starts in an empty folder.`)
  }
  const created: CreatedWorktree = { worktree, cwd, warnings }
  return created
}, Effect.scoped)

export const restoreWorktree = Effect.fnUntraced(function* (worktree: BasedWorktree, workerId?: string, port?: number) {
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
        return yield* refuse(`${path} is gone, but git still holds ${work.join("; ")}. Put the folder back.`, {
          action: "close",
          worker: workerId,
          options: { discard: true },
          to: "give that up instead",
        })
      yield* git(repo, ["worktree", "remove", "--", path])
    }
    const undo = Effect.whenEffect(undoCheckOut(repository, path), isThere).pipe(withRepositoryLock(repository))
    yield* Effect.addFinalizer((exit) => (Exit.isSuccess(exit) ? Effect.void : Effect.ignoreLogged(undo)))
    return yield* checkOut(repository, worktree, { workerId, port })
  }).pipe(withRepositoryLock(repository))
  if (note !== undefined) yield* furnish(repository, path, note)
}, Effect.scoped)
