import type { FileStat } from "@muster/contracts"
import { Array, Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { leftBySetUp } from "../../worktrees/files.ts"
import { entriesOf, git, linesOf } from "../../worktrees/git.ts"
import { trialMerge } from "../../worktrees/landed.ts"
import { type Notes, readNotes } from "../../worktrees/notes.ts"
import { requireRepository } from "../../worktrees/repository.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import type { Comparison } from "../Branches.ts"

/** Compares many worktrees with their targets, in as few git processes as will do. */

const AT_ONCE = 8
/** Keeps a command line well within the system's limit. With more, git looks at every file. */
const MOST_PATHS = 500
/** A larger untracked file counts as binary. */
const LARGEST_TEXT = 8 * 1024 * 1024
const NEWLINE = 10

/** How many fields come before the path in an entry of `git status`: changed, or unmerged. */
const FIELDS: Readonly<Record<string, number>> = { "1": 8, u: 10 }

/** What the set-up command left is no work, and is only named among `given`. */
export const readStatus = Effect.fnUntraced(function* <E, R>(path: string, notes: Effect.Effect<Notes, E, R>) {
  const options = ["--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"]
  const entries = entriesOf(yield* git(path, ["status", "--porcelain=v2", "-z", ...options]))
  const after = (prefix: string): ReadonlyArray<string> =>
    entries.flatMap((entry) => (entry.startsWith(prefix) ? [entry.slice(prefix.length)] : []))
  const isClean = entries.every((entry) => entry.startsWith("#"))
  const given = new Set(isClean ? [] : yield* leftBySetUp(path, (yield* notes)[path]))
  return {
    given: [...given],
    tip: after("# branch.oid ").find((id) => id !== "(initial)"),
    branch: after("# branch.head ").find((name) => name !== "(detached)"),
    changed: entries.flatMap((entry) => {
      const fields = FIELDS[entry.charAt(0)]
      const file = entry.split(" ").slice(fields).join(" ")
      return fields === undefined || (entry.startsWith("1 .M") && given.has(file)) ? [] : [file]
    }),
    untracked: after("? ").filter((file) => !given.has(file)),
  }
})

/** Reads `--numstat -z` without renames. */
export const parseNumstat = (output: string): ReadonlyArray<FileStat> =>
  entriesOf(output).map((entry) => {
    const [, added, removed, path = ""] = /^(?:(\d+)\t(\d+)|-\t-)\t(.*)$/s.exec(entry) ?? []
    return { path, added: added ? Number(added) : null, removed: removed ? Number(removed) : null }
  })

const statOfNew = Effect.fnUntraced(function* (dir: string, path: string) {
  const reader = yield* FileReader
  const info = yield* reader.stat(`${dir}/${path}`)
  const isSmall = info?.kind === "file" && info.size <= LARGEST_TEXT
  const bytes = isSmall ? yield* reader.read(`${dir}/${path}`, 0, info.size) : undefined
  if (bytes === undefined || bytes.includes(0)) return { path, added: null, removed: null } satisfies FileStat
  let added = bytes.length === 0 || bytes.at(-1) === NEWLINE ? 0 : 1
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) added++
  return { path, added, removed: 0 } satisfies FileStat
})

/** The commits on either side alone. `since` is the last that they share. */
const divergence = Effect.fnUntraced(function* (repo: string, onto: string, tip: string) {
  if (onto === tip) return { ahead: 0, behind: 0, since: tip }
  const rows = linesOf(yield* git(repo, ["rev-list", "--left-right", "--boundary", `${onto}...${tip}`, "--"]))
  const marked = (mark: string): ReadonlyArray<string> => rows.filter((row) => row.startsWith(mark))
  const [ahead, behind, shared] = [marked(">").length, marked("<").length, marked("-")]
  if (ahead === 0 || behind === 0) return { ahead, behind, since: ahead === 0 ? tip : onto }
  const since = shared.length === 1 ? shared.join("").slice(1) : yield* git(repo, ["merge-base", onto, tip])
  return { ahead, behind, since }
})

interface Tip {
  readonly into: string
  readonly commit: string
  readonly tree: string
}

const compareOne = Effect.fnUntraced(function* <E, R>(
  { path, repo }: BasedWorktree,
  { into, commit, tree }: Tip,
  notes: Effect.Effect<Notes, E, R>,
) {
  // Without this file, git would answer for the repository around the worktree.
  if ((yield* (yield* FileReader).stat(`${path}/.git`)) === undefined) return undefined
  const { tip, changed, untracked } = yield* readStatus(path, notes)
  if (tip === undefined) return undefined
  const { since, behind, ...own } = yield* divergence(repo, commit, tip)
  const trial = own.ahead > 0 && behind > 0 ? yield* trialMerge(repo, commit, tip) : undefined
  // The target has a copy of these commits, such as a squash.
  const [ahead, from] = trial?.isClean && trial.tree === tree ? [0, tip] : [own.ahead, since]

  const numstat = (command: ReadonlyArray<string>, paths: ReadonlyArray<string>): ReturnType<typeof git> =>
    git(path, [...command, "--numstat", "-z", "--", ...paths], { env: { GIT_LITERAL_PATHSPECS: "1" } })
  const committed = ahead === 0 ? "" : yield* numstat(["diff-tree", "-r", from, tip], [])
  const edited =
    changed.length === 0 ? "" : yield* numstat(["diff-index", from], changed.length > MOST_PATHS ? [] : changed)
  const isChanged = new Set(changed)
  const files = new Map(
    [
      ...parseNumstat(committed).filter((file) => !isChanged.has(file.path)),
      ...parseNumstat(edited),
      ...(yield* Effect.forEach(untracked, (file) => statOfNew(path, file))),
    ].map((file) => [file.path, file]),
  )
  const dirty = changed.length + untracked.length > 0
  const conflicts = Array.dedupe(trial?.conflicts ?? [])
  return { into, ahead, behind, dirty, conflicts, files: [...files.values()] } satisfies Comparison
})

const branchesOf = Effect.fnUntraced(function* (repo: string) {
  const rows = yield* git(repo, [
    "for-each-ref",
    "--format=%(HEAD) %(objectname) %(tree) %(refname:lstrip=2)",
    "refs/heads",
  ])
  return linesOf(rows).map((row) => {
    const [commit = "", tree = "", into = ""] = row.slice(2).split(" ")
    return { into, commit, tree, isCurrent: row.startsWith("*") }
  })
})

/** One worktree that git can't read spoils the answer for no other. */
export const compare = Effect.fnUntraced(function* (worktrees: ReadonlyArray<BasedWorktree>) {
  const branches = yield* Effect.cachedFunction(branchesOf)
  const notes = yield* Effect.cachedFunction((repo: string) => Effect.flatMap(requireRepository(repo), readNotes))
  const one = Effect.fnUntraced(function* (worktree: BasedWorktree) {
    const { repo, target } = worktree
    const tip = (yield* branches(repo)).find(({ into, isCurrent }) => (target ? into === target : isCurrent))
    return tip && (yield* compareOne(worktree, tip, notes(repo)))
  })
  return yield* Effect.forEach(
    worktrees,
    (worktree) => Effect.catchAll(one(worktree), ({ message }) => Effect.as(Effect.logWarning(message), undefined)),
    { concurrency: AT_ONCE },
  )
})
