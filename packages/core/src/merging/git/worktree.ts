import { WorktreeError } from "@muster/contracts"
import { Array, Effect } from "effect"
import { someOf } from "../../someOf.ts"
import { FileReader } from "../../system/FileReader.ts"
import { removePrivate } from "../../system/privateFiles.ts"
import { copyIndex, leftBySetUp, temporaryIndex } from "../../worktrees/files.ts"
import { commitOf, entriesOf, git, linesOf, toTheEnd, tryGit } from "../../worktrees/git.ts"
import { ignoredAmong, includedFiles } from "../../worktrees/included.ts"
import { isCheckedOut } from "../../worktrees/submodules.ts"
import type { Environment } from "../../system/Host.ts"
import { isWithin, realLocation } from "../../system/paths.ts"
import { trialMerge } from "../../worktrees/landed.ts"
import { brokenLink, ownGitDir } from "../../worktrees/links.ts"
import { readNotes } from "../../worktrees/notes.ts"
import type { Repository } from "../../worktrees/repository.ts"
import { unfinishedIn } from "../../worktrees/work.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import { Blocked, type Commit, type Work } from "../Branches.ts"
import { readStatus } from "./status.ts"
import { conflictsOf, unmergedIn, withUsersHooks } from "./build.ts"
import { sourceOf } from "./check.ts"
import { commitTree, movedSubmodules } from "./commits.ts"
import { isPublished } from "./remote.ts"

/** Reads and changes a worker's own worktree and branch. */

/** A row of `=` alone is as often a heading's underline. */
const MARKER = "^(<{7,}|>{7,})( |\r?$)"

/** Git finds the markers that a diff adds, and leaves out files whose `conflict-marker-size` makes them plain text. */
const markersAdded = Effect.fnUntraced(function* (dir: string, since: string, tip?: string) {
  const check = ["diff-index", "--check", "--find-renames", "--no-color", since]
  if (tip !== undefined) check.splice(0, 1, "diff-tree", "-r")
  const { stdout } = yield* tryGit(dir, [...check, ...(tip === undefined ? [] : [tip]), "--"])
  const added = new Set([...stdout.matchAll(/^(.+:\d+): leftover conflict marker$/gm)].map(([, place]) => place))
  if (added.size === 0) return []
  const grep = ["grep", "-z", "-n", "-I", "-E", "--no-color", "--no-column", "-e", MARKER]
  const found = yield* tryGit(dir, [...grep, ...(tip === undefined ? [] : [tip]), "--"])
  const files = linesOf(found.stdout).flatMap((row) => {
    const [file = "", line] = row.slice(tip === undefined ? 0 : tip.length + 1).split("\0")
    return added.has(`${file}:${line}`) ? [file] : []
  })
  return [...new Set(files)]
})

export const markersIn = Effect.fnUntraced(function* (root: string, path: string, tip: string, onto: string) {
  // The attributes that count are the branch's own, which git reads from a checkout.
  const dir = (yield* (yield* FileReader).stat(`${path}/.git`)) === undefined ? root : path
  const since = (yield* tryGit(root, ["merge-base", onto, tip])).stdout.trim() || onto
  return yield* markersAdded(dir, since, tip)
})

/** A conflict over a binary or deleted file has no markers. Git writes MERGE_HEAD after the files. */
const untouchedConflicts = Effect.fnUntraced(function* (path: string, gitDir: string) {
  const { mtimeNs } = yield* FileReader
  const begun = (yield* mtimeNs(`${gitDir}/MERGE_HEAD`)) ?? 0n
  return yield* Effect.filter(yield* unmergedIn(path), (file) =>
    Effect.map(mtimeNs(`${path}/${file}`), (written) => written !== undefined && written <= begun),
  )
})

export const readWork = Effect.fnUntraced(function* (repository: Repository, { path, branch }: BasedWorktree) {
  const gitDir = yield* ownGitDir(repository, path)
  if ((yield* (yield* FileReader).stat(path)) === undefined) {
    const tip = yield* commitOf(repository.root, `refs/heads/${branch}`)
    return { branch, tip, hasWorktree: false, uncommitted: [], unfinished: undefined, unresolved: [] } satisfies Work
  }
  const broken = yield* brokenLink(repository, path)
  if (broken !== undefined || gitDir === undefined)
    return yield* new WorktreeError({ message: `Can't use ${path}: ${broken}.` })
  const { tip, branch: current, changed, untracked } = yield* readStatus(path, readNotes(repository))
  const unfinished = yield* unfinishedIn(gitDir)
  const untouched = unfinished === "merge" ? yield* untouchedConflicts(path, gitDir) : []
  const marked = changed.length === 0 ? [] : yield* markersAdded(path, "HEAD")
  const unresolved = [...new Set([...untouched, ...marked])].sort()
  const work: Work = {
    branch: current,
    tip,
    hasWorktree: true,
    uncommitted: [...changed, ...untracked],
    unfinished,
    unresolved,
  }
  return work
})

/** Stages the work, and nothing that the worker was given. */
const stageWork = Effect.fnUntraced(function* (repository: Repository, path: string, env?: Environment) {
  const { given, staged, untracked } = yield* readStatus(path, readNotes(repository))
  // Git would commit a pointer to it, and none of its files.
  const inner = untracked.filter((file) => file.endsWith("/"))
  if (inner.length > 0) {
    const message = `${path} holds another repository (${someOf(inner)}). Move or ignore it.`
    return yield* new Blocked({ message, because: "worktree" })
  }
  if (staged.length > 0)
    yield* git(path, ["update-index", "--force-remove", "-z", "--stdin"], { env, stdin: `${staged.join("\0")}\0` })
  // Git refuses even to leave out a file that it ignores.
  const isIgnored = given.length === 0 ? [] : yield* ignoredAmong(path, given, env)
  const stdin = [":/", ...Array.difference(given, isIgnored).map((file) => `:(exclude,literal)${file}`)].join("\0")
  yield* git(path, ["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"], { env, stdin })
})

export const snapshot = Effect.fnUntraced(function* (repository: Repository, path: string, message: string) {
  const env = yield* temporaryIndex
  yield* copyIndex(`${yield* ownGitDir(repository, path)}/index`, env.GIT_INDEX_FILE)
  yield* stageWork(repository, path, env)
  const heads = yield* Effect.forEach(["HEAD", "MERGE_HEAD"], (name) => commitOf(path, name), { concurrency: 2 })
  const parents = heads.filter((head) => head !== undefined)
  const commit: Commit = {
    id: yield* commitTree(path, yield* git(path, ["write-tree"], { env }), parents, message),
    parents,
  }
  return commit
}, Effect.scoped)

export const commitAll = Effect.fnUntraced(function* (repository: Repository, path: string, message: string) {
  yield* stageWork(repository, path)
  const isMerging = (yield* commitOf(path, "MERGE_HEAD")) !== undefined
  const isSame = ["diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--"]
  if (!isMerging && (yield* tryGit(path, isSame)).exitCode === 0) return
  const words = isMerging ? ["--no-edit", "--cleanup=strip"] : ["--cleanup=whitespace", "-m", message]
  yield* conflictsOf(path, yield* withUsersHooks(repository), ["commit", "--quiet", "--allow-empty", ...words])
}, toTheEnd)

/** More, or larger, are an install or a build. */
const COPIES_READ = { most: 200, largest: 1024 * 1024 }

export const copiedFiles = Effect.fnUntraced(function* (repository: Repository) {
  const [reader, source] = [yield* FileReader, yield* sourceOf(repository)]
  const shallowFirst = (yield* includedFiles(source, source)).toSorted(
    (a, b) => a.split("/").length - b.split("/").length,
  )
  const copies: Array<{ path: string; text: string }> = []
  for (const path of shallowFirst.slice(0, COPIES_READ.most)) {
    const info = yield* reader.stat(`${source}/${path}`)
    if (info?.kind === "file" && info.size <= COPIES_READ.largest)
      copies.push({ path, text: (yield* reader.readText(`${source}/${path}`)) ?? "" })
  }
  return copies
})

/** The person's own copy of a submodule is asked first, since the worker may have changed its copy's remote. */
export const unpublished = Effect.fnUntraced(function* (
  repository: Repository,
  path: string,
  from: string,
  to: string,
) {
  const moved = yield* Effect.filter(
    yield* movedSubmodules(repository.root, from, to),
    Effect.fnUntraced(function* (submodule) {
      const copies = [yield* sourceOf(repository), path].map((checkout) => `${checkout}/${submodule.path}`)
      const [copy] = yield* Effect.filter(copies, isCheckedOut)
      return copy === undefined || !(yield* isPublished(copy, submodule.id))
    }),
  )
  return moved.map((submodule) => submodule.path)
})

/** Git won't merge over an edited file, though it be only a lock file that the set-up command rewrote. */
const clearTheWay = Effect.fnUntraced(function* (repository: Repository, path: string, commit: string) {
  const given = yield* leftBySetUp(path, (yield* readNotes(repository))[path])
  if (given.length === 0) return
  const incoming = entriesOf(yield* git(path, ["diff", "--name-only", "--no-renames", "-z", `HEAD...${commit}`, "--"]))
  for (const file of given.filter((file) => incoming.includes(file))) {
    // A folder on the way may have become a link that leads out.
    if (isWithin(yield* realLocation(`${path}/${file}`.replace(/\/[^/]*$/, "")), path))
      yield* removePrivate(`${path}/${file}`)
    yield* tryGit(path, ["checkout-index", "--index", "--", file])
  }
})

export const takeIn = Effect.fnUntraced(function* (
  repository: Repository,
  path: string,
  commit: string,
  { message, leaveConflicts }: { readonly message: string; readonly leaveConflicts: boolean },
) {
  const foreseen = leaveConflicts ? undefined : yield* trialMerge(path, "HEAD", commit)
  if (foreseen?.isClean === false) return [...new Set(foreseen.conflicts)]
  yield* clearTheWay(repository, path, commit)
  const options = ["--quiet", "--ff", "--no-edit", "--no-autostash", "--no-overwrite-ignore", "-m", message]
  const abort = Effect.ignoreLogged(tryGit(path, ["merge", "--abort"]))
  return yield* conflictsOf(path, yield* withUsersHooks(repository), ["merge", ...options, commit]).pipe(
    Effect.tapError(() => abort),
    Effect.tap((conflicts) => (conflicts.length > 0 && !leaveConflicts ? abort : Effect.void)),
  )
}, toTheEnd)

/** Muster makes a branch from a commit's id, which its reflog keeps through a rename. Any other is the user's. */
export const removeBranch = Effect.fnUntraced(function* (
  root: string,
  base: string | null,
  branch: string,
  tip: string,
) {
  const ref = `refs/heads/${branch}`
  if ((yield* commitOf(root, ref)) !== tip) return
  const { stdout } = yield* tryGit(root, ["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", ref, "--"])
  if (linesOf(stdout).at(-1) === `branch: Created from ${base}`) yield* git(root, ["branch", "-D", "--", branch])
}, toTheEnd)
