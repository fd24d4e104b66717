import { Effect } from "effect"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { isWithin } from "../system/paths.ts"
import { entriesOf, git } from "./git.ts"
import { fingerprints, includedFiles } from "./included.ts"
import type { Note } from "./notes.ts"
import type { Checkout, Repository } from "./repository.ts"

/** The files in a worktree's git folder that mark an operation left half done. */
const UNFINISHED = { "rebase-merge": "rebase", "rebase-apply": "rebase", MERGE_HEAD: "merge" }

/** Whatever the user's git settings hide. */
export const changedFiles = Effect.fnUntraced(function* (checkout: string) {
  const options = ["--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none"]
  const entries = entriesOf(yield* git(checkout, ["status", ...options]))
  const named = (isUntracked: boolean): ReadonlyArray<string> =>
    entries.filter((entry) => entry.startsWith("??") === isUntracked).map((entry) => entry.slice("XY ".length))
  return { uncommitted: named(false), untracked: named(true) }
})

/** `git status` says nothing of edits to files marked assume-unchanged or skip-worktree. */
const hiddenEdits = Effect.fnUntraced(function* (checkout: string) {
  const staged = new Map<string, string>()
  for (const entry of entriesOf(yield* git(checkout, ["ls-files", "-z", "-v", "--stage"]))) {
    const [, id, file] = /^[Sa-z] 100\d+ (\w+) \d\t(.*)$/s.exec(entry) ?? []
    if (id !== undefined && file !== undefined) staged.set(file, id)
  }
  return [...(yield* fingerprints(checkout, staged.keys()))].flatMap(([file, id]) =>
    id === staged.get(file) ? [] : [file],
  )
})

/** Included files that are neither as the worker was given them nor as the main checkout has them. */
const editedCopies = Effect.fnUntraced(function* (root: string, checkout: string, given: Note["included"]) {
  const now = yield* fingerprints(checkout, new Set([...Object.keys(given), ...(yield* includedFiles(root, checkout))]))
  const changed = [...now.keys()].filter((file) => now.get(file) !== given[file])
  const originals = yield* fingerprints(root, changed)
  return changed.filter((file) => now.get(file) !== originals.get(file))
})

const workOnDisk = Effect.fnUntraced(function* (root: string, path: string, note: Note | undefined) {
  const reader = yield* FileReader
  // Without this file, git would answer for the repository around the worktree.
  if ((yield* reader.stat(`${path}/.git`)) === undefined)
    return ["its .git file is gone, so git can't tell what it holds"]
  const { uncommitted, untracked } = yield* changedFiles(path)
  const files = {
    "uncommitted changes": [...uncommitted, ...(yield* hiddenEdits(path))],
    "untracked files": untracked,
    "edited copies of ignored files": yield* editedCopies(root, path, note?.included ?? {}),
  }
  const markers = (yield* reader.list(yield* git(path, ["rev-parse", "--absolute-git-dir"]))).map(({ name }) => name)
  return [
    ...Object.entries(files).flatMap(([what, names]) => (names.length === 0 ? [] : [`${what} (${someOf(names)})`])),
    ...Object.entries(UNFINISHED).flatMap(([marker, what]) =>
      markers.includes(marker) ? [`an unfinished ${what}`] : [],
    ),
  ]
})

/** What removing a worktree would lose, in words. */
const workIn = Effect.fnUntraced(function* (
  { root }: Repository,
  { path, branch, commit }: Checkout,
  others: ReadonlyArray<Checkout>,
  note: Note | undefined,
) {
  const isThere = (yield* (yield* FileReader).stat(path)) !== undefined
  const work = isThere ? yield* workOnDisk(root, path, note) : []
  if (branch === null && commit !== null) {
    const count = yield* git(root, ["rev-list", "--count", commit, "--not", "--branches", "--tags", "--remotes"])
    if (count !== "0") work.push(`commits on a detached HEAD that no branch has (${commit.slice(0, 10)})`)
  }
  // Git takes a worktree in an ignored folder for just more ignored files.
  const nested = others.filter((other) => other.path !== path && isWithin(other.path, path))
  if (nested.length > 0) work.push(`other worktrees inside it (${someOf(nested.map((other) => other.path))})`)
  return work
})

/** Commits of `tip` that neither the base nor the main checkout has. A missing branch has none. */
export const commitsAhead = Effect.fnUntraced(function* ({ root }: Repository, tip: string, base: string | null) {
  const known = base === null ? ["HEAD"] : ["HEAD", base]
  return Number(yield* git(root, ["rev-list", "--count", "--ignore-missing", tip, "--not", ...known, "--"]))
})

/** A worktree that git can't read may hold anything. */
export const workOrTrouble = (...args: Parameters<typeof workIn>): ReturnType<typeof workIn> =>
  Effect.catchTag(workIn(...args), "WorktreeError", ({ message }) => Effect.succeed([message]))
