import { Path } from "@effect/platform"
import { type Worktree, WorktreeError } from "@muster/contracts"
import { Effect, Predicate } from "effect"
import { containedAt } from "../sandbox/checkout.ts"
import { FileReader } from "../system/FileReader.ts"
import { linkedGitDir } from "../system/gitFiles.ts"
import { isWithin } from "../system/paths.ts"
import { branchAt, tryGit } from "./git.ts"
import { knownWorkers } from "./inventory.ts"
import { outsideFolderAbove } from "./naming.ts"
import { readNotes, writeNote } from "./notes.ts"
import { makeOutsideFolder } from "./places.ts"
import { findRepository, type Repository, requireRepository, withRepositoryLock } from "./repository.ts"
import type { DisconnectedWorktree } from "./Worktrees.ts"

/** A worktree and its repository point at each other: its `.git` file names a git folder, which names the file. */

export const repositoryGone = (repo: string): string =>
  `its repository is no longer at ${repo}. If that was moved or renamed, move it back, or run \`muster doctor --fix\` in its new place`

export const requireRepositoryOf = Effect.fnUntraced(function* ({ path, repo }: Pick<Worktree, "path" | "repo">) {
  return (
    (yield* findRepository(repo)) ??
    (yield* new WorktreeError({ message: `Can't reach the worktree ${path}: ${repositoryGone(repo)}.` }))
  )
})

/** The git folder with a worktree's own HEAD, index and submodules, which goes with it. Git can't name it once the link is broken. */
export const ownGitDir = Effect.fnUntraced(function* ({ gitDir }: Repository, path: string) {
  const reader = yield* FileReader
  const { resolve } = yield* Path.Path
  for (const { name, kind } of yield* reader.list(`${gitDir}/worktrees`)) {
    const own = `${gitDir}/worktrees/${name}`
    const named = kind === "directory" ? yield* reader.readText(`${own}/gitdir`) : undefined
    if (named !== undefined && resolve(own, named.replace(/\n$/, "")) === `${path}/.git`) return own
  }
  return undefined
})

/** Why git, asked at `path`, would not answer for this worktree but for the repository around it, or another. */
export const brokenLink = Effect.fnUntraced(function* (repository: Repository, path: string) {
  if ((yield* (yield* FileReader).stat(`${path}/.git`)) === undefined)
    return "its .git file is gone, so git can't tell what it holds. `muster doctor --fix` writes it again"
  const { stdout } = yield* tryGit(path, ["rev-parse", "--show-cdup", "--absolute-git-dir", "--git-common-dir"])
  const isIntact = stdout === `\n${yield* ownGitDir(repository, path)}\n${repository.gitDir}\n`
  return isIntact
    ? undefined
    : `git doesn't take it for a worktree of ${repository.root}, so it can't tell what it holds`
})

/** Where a worktree that is no longer at `path` lies, if it moved along with its repository. */
export const movedPath = Effect.fnUntraced(function* (repository: Repository, path: string) {
  const reader = yield* FileReader
  const { basename } = yield* Path.Path
  const [own, now] = [yield* ownGitDir(repository, path), `${repository.folder}/${basename(path)}`]
  const named = yield* linkedGitDir(now)
  if (own === undefined || named === undefined || basename(named) !== basename(own)) return undefined
  return named === own || (yield* reader.stat(named)) === undefined ? now : undefined
})

/** A worktree outside the checkout stays where it is when its repository moves, and git or its worker names the old place. */
const isLeftBehind = Effect.fnUntraced(function* (repository: Repository, path: string) {
  const reader = yield* FileReader
  const named = yield* linkedGitDir(path)
  if (named === undefined || (yield* ownGitDir(repository, path)) === undefined) return false
  const recorded = (yield* knownWorkers).findLast(({ worktree_path }) => worktree_path === path)?.main_repo_path
  return yield* Effect.exists(recorded ? [named, recorded] : [named], (place) =>
    Effect.map(reader.stat(place), Predicate.isUndefined),
  )
})

export const listDisconnected = Effect.fnUntraced(function* (repository: Repository) {
  const reader = yield* FileReader
  const { basename } = yield* Path.Path
  const notes = yield* readNotes(repository)
  const found: Array<DisconnectedWorktree> = []
  for (const recordedPath of Object.keys(notes)) {
    const here = `${repository.folder}/${basename(recordedPath)}`
    const add = (path: string): number => found.push({ repo: repository.root, recordedPath, path })
    if (yield* reader.stat(`${recordedPath}/.git`)) {
      if (yield* isLeftBehind(repository, recordedPath)) add(recordedPath)
    } else if (!(yield* ownGitDir(repository, recordedPath))) {
      // The person has run `git worktree repair` already, so only muster has the old path.
      if (!(here in notes) && (yield* ownGitDir(repository, here))) add(here)
    } else if (yield* reader.stat(recordedPath)) add(recordedPath)
    else if (yield* movedPath(repository, recordedPath)) add(here)
  }
  return found
})

export const reconnectWorktree = Effect.fnUntraced(function* ({ repo, recordedPath, path }: DisconnectedWorktree) {
  const repository = yield* requireRepository(repo)
  yield* Effect.gen(function* () {
    const note = (yield* readNotes(repository))[recordedPath]
    if (note !== undefined) yield* writeNote(repository, path, note)
    // Its exit code speaks of all worktrees, so the link itself is looked at.
    yield* tryGit(repo, ["worktree", "repair", ...(path === recordedPath ? [] : [path])])
    const broken = yield* brokenLink(repository, path)
    if (broken !== undefined) return yield* new WorktreeError({ message: `After \`git worktree repair\`, ${broken}.` })
    if (path !== recordedPath) yield* writeNote(repository, recordedPath, undefined)
    const outside = outsideFolderAbove(path)
    if (outside !== undefined) yield* makeOutsideFolder(outside, repository.root)
  }).pipe(withRepositoryLock(repository))
})

export const requireContained = Effect.fnUntraced(function* (path: string) {
  const message = `${path} has lost the link to its repository, so nothing can be contained there.`
  const advice = [{ action: "doctor", options: { fix: true }, to: "mend it" }]
  return (yield* containedAt(path)) ?? (yield* new WorktreeError({ message, advice }))
})

/** Reads HEAD where that is a plain file, which spares a process for each worker in each listing. */
export const currentBranch = Effect.fnUntraced(function* (path: string) {
  const own = yield* linkedGitDir(path)
  const head = own && (yield* (yield* FileReader).readText(`${own}/HEAD`))
  const branch = /^ref: refs\/heads\/(.+)/.exec(head ?? "")?.[1]
  // What the file says in a repository that keeps its refs in tables.
  return branch === ".invalid" ? yield* branchAt(path) : branch
})

/** Whole folders, since git writes a file by making a lock file beside it. */
const WRITTEN_BY_COMMITS = ["objects", "refs/heads", "logs/refs/heads", "reftable", "lfs"]

export const commitFolders = Effect.fnUntraced(function* (dir: string) {
  const repository = yield* findRepository(dir)
  const path = repository && Object.keys(yield* readNotes(repository)).findLast((path) => isWithin(dir, path))
  const own = repository && path && (yield* ownGitDir(repository, path))
  if (!repository || !own) return []
  const reader = yield* FileReader
  const shared = WRITTEN_BY_COMMITS.map((folder) => `${repository.gitDir}/${folder}`)
  return yield* Effect.filter([own, ...shared], (folder) =>
    Effect.map(reader.stat(folder), (info) => info?.kind === "directory"),
  )
})
