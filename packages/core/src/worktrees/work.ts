import { Effect } from "effect"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { linkedGitDir } from "../system/gitFiles.ts"
import { isWithin } from "../system/paths.ts"
import { givenFiles, unsavedFiles } from "./files.ts"
import { entriesOf, git, type GitOptions, linesOf, tryGit } from "./git.ts"
import { fingerprints, includedFiles } from "./included.ts"
import { brokenLink, movedPath, ownGitDir } from "./links.ts"
import type { Note } from "./notes.ts"
import type { Checkout, Repository } from "./repository.ts"
import { submoduleRepositories } from "./submodules.ts"

/** Asks a git folder whose checkout may be gone. */
const about = (gitDir: string): GitOptions => ({ env: { GIT_DIR: gitDir, GIT_WORK_TREE: gitDir } })

/** The refs that mark an operation left half done. With reftable they are no files, so only git can tell. */
const UNFINISHED = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" }
/** These operations keep a folder, and between two of their steps no ref. */
const UNDER_WAY = { "rebase-merge": "rebase", "rebase-apply": "rebase", sequencer: "cherry-pick or revert" }

export const unfinishedIn = Effect.fnUntraced(function* (gitDir: string) {
  const stdin = Object.keys(UNFINISHED).join("\n")
  const answers = linesOf(yield* git(gitDir, ["cat-file", "--batch-check=%(objecttype)"], { ...about(gitDir), stdin }))
  const names = (yield* (yield* FileReader).list(gitDir)).map(({ name }) => name)
  const underWay = Object.entries(UNDER_WAY).find(([folder]) => names.includes(folder))?.[1]
  return underWay === "rebase" ? underWay : (Object.values(UNFINISHED)[answers.indexOf("commit")] ?? underWay)
})

const inWords = (found: Readonly<Record<string, ReadonlyArray<string>>>): ReadonlyArray<string> =>
  Object.entries(found).flatMap(([what, names]) => (names.length === 0 ? [] : [`${what} (${someOf(names)})`]))

/** Included files that are neither as the worker was given them nor as their source has them. */
const editedCopies = Effect.fnUntraced(function* (source: string, checkout: string, given: Note["included"]) {
  const now = yield* fingerprints(
    checkout,
    new Set([...Object.keys(given), ...(yield* includedFiles(source, checkout))]),
  )
  const changed = [...now.keys()].filter((file) => now.get(file) !== given[file])
  const originals = yield* fingerprints(source, changed)
  return changed.filter((file) => now.get(file) !== originals.get(file))
})

/** An ignored folder may hold another repository. A plain clone, such as a build fetches, can be made again. */
const unpushedRepositories = Effect.fnUntraced(function* (checkout: string) {
  // With every file left out and every folder entered, git names only the repositories.
  const inner = entriesOf(yield* git(checkout, ["ls-files", "-z", "--others", "--exclude=*", "--exclude=!*/"]))
  return yield* Effect.filter(
    inner,
    Effect.fnUntraced(function* (folder) {
      const gitDir = `${checkout}/${folder}.git`
      if ((yield* (yield* FileReader).stat(gitDir))?.kind !== "directory") return false
      const kept = (yield* git(gitDir, ["remote"], about(gitDir))) === "" ? [] : ["--remotes", "--tags"]
      return (yield* commitsBeyond(gitDir, yield* tipsIn(gitDir, ["refs/heads", "refs/stash"]), kept)).length > 0
    }),
  )
})

const workOnDisk = Effect.fnUntraced(function* (repository: Repository, path: string, note: Note | undefined) {
  const broken = yield* brokenLink(repository, path)
  if (broken !== undefined) return [broken]
  const { uncommitted, untracked, unseen } = yield* unsavedFiles(path, yield* givenFiles(path, note))
  return inWords({
    "uncommitted changes": uncommitted,
    "untracked files": untracked,
    "files where git doesn't look": unseen,
    "other repositories inside it, with commits that no remote has": yield* unpushedRepositories(path),
    "edited copies of ignored files": yield* editedCopies(note?.source ?? repository.root, path, note?.included ?? {}),
  })
})

/** The folder may only have been moved, and its index may hold the last copy of a file. */
const workWithoutFolder = Effect.fnUntraced(function* (repository: Repository, path: string, own: string) {
  const now = yield* movedPath(repository, path)
  if (now !== undefined) return [`a worktree that has moved to ${now}, which \`muster doctor --fix\` mends`]
  const staged = yield* git(
    own,
    ["diff-index", "--cached", "--name-only", "--diff-filter=d", "-z", "HEAD", "--"],
    about(own),
  )
  return inWords({ "staged changes": entriesOf(staged) })
})

/** A git folder's HEAD, the refs that `patterns` match, and each detached HEAD that was left for another. */
const tipsIn = Effect.fnUntraced(function* (gitDir: string, patterns: ReadonlyArray<string>) {
  const refs = yield* git(gitDir, ["for-each-ref", "--format=%(objectname)", ...patterns], about(gitDir))
  const head = yield* tryGit(gitDir, ["rev-parse", "--quiet", "--verify", "HEAD"], about(gitDir))
  const moves = yield* tryGit(
    gitDir,
    ["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--"],
    about(gitDir),
  )
  const left = [...moves.stdout.matchAll(/^checkout: moving from ([0-9a-f]{40,}) to /gm)].flatMap(([, id]) => id ?? [])
  return [...new Set([...linesOf(refs), ...linesOf(head.stdout), ...left])]
})

/** The commits behind `tips` that `kept` doesn't reach, newest first. */
const commitsBeyond = Effect.fnUntraced(function* (
  gitDir: string,
  tips: ReadonlyArray<string>,
  kept: ReadonlyArray<string>,
) {
  const stdin = tips.map((tip) => `${tip}\n`).join("")
  return linesOf(
    yield* git(gitDir, ["rev-list", "--ignore-missing", "--stdin", "--not", ...kept], { ...about(gitDir), stdin }),
  )
})

/** A submodule's repository goes with the worktree. Its commits stay only on a remote or in the main checkout's copy. */
const hasOwnCommits = Effect.fnUntraced(function* (copy: string, original: string) {
  const unpushed = yield* commitsBeyond(copy, yield* tipsIn(copy, []), ["--remotes"])
  if (unpushed.length === 0) return false
  if ((yield* (yield* FileReader).stat(original)) === undefined) return true
  const stdin = unpushed.map((commit) => `${commit}\n`).join("")
  const lacking = yield* tryGit(original, ["rev-list", "-1", "--stdin", "--not", "--all"], {
    ...about(original),
    stdin,
  })
  return lacking.exitCode !== 0 || lacking.stdout !== ""
})

/** What goes with the worktree's own git folder. */
const workInGit = Effect.fnUntraced(function* ({ gitDir }: Repository, own: string, note: Note | undefined) {
  const unfinished = yield* unfinishedIn(own)
  const tips = yield* tipsIn(own, ["refs/worktree"])
  const loose = yield* commitsBeyond(gitDir, tips, ["--branches", "--tags", "--remotes"])
  const source = note?.source && (yield* linkedGitDir(note.source))
  const submodules = yield* Effect.filter(yield* submoduleRepositories(own), (module) =>
    hasOwnCommits(`${own}/${module}`, `${source ?? gitDir}/${module}`),
  )
  return [
    ...(unfinished === undefined ? [] : [`an unfinished ${unfinished}`]),
    ...inWords({
      "commits on a detached HEAD that no branch has": loose.slice(0, 1).map((commit) => commit.slice(0, 10)),
      "commits that only its copy of a submodule has": submodules.map((module) =>
        module.replace(/(^|(?<=\/))modules\//g, ""),
      ),
    }),
  ]
})

/** What removing a worktree would lose, in words. */
const workIn = Effect.fnUntraced(function* (
  repository: Repository,
  { path }: Checkout,
  others: ReadonlyArray<Checkout>,
  note: Note | undefined,
) {
  const own = yield* ownGitDir(repository, path)
  if (own === undefined) return ["git's record of it is damaged"]
  const isThere = (yield* (yield* FileReader).stat(path)) !== undefined
  const inFolder = isThere ? workOnDisk(repository, path, note) : workWithoutFolder(repository, path, own)
  // Git takes a worktree in an ignored folder for just more ignored files.
  const nested = others.filter((other) => other.path !== path && isWithin(other.path, path))
  return [
    ...(yield* Effect.all([inFolder, workInGit(repository, own, note)], { concurrency: 2 })).flat(),
    ...inWords({ "other worktrees inside it": nested.map((other) => other.path) }),
  ]
})

/** A worktree that can't be read may hold anything. */
export const workOrTrouble = Effect.fnUntraced(function* (...args: Parameters<typeof workIn>) {
  return yield* Effect.catchAll(workIn(...args), ({ message }) => Effect.succeed([message]))
})
