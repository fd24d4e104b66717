import type { FileStat } from "@muster/contracts"
import { Array, Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { isWithin } from "../../system/paths.ts"
import { entriesOf, git, linesOf, tryGit } from "../../worktrees/git.ts"
import { trialMerge } from "../../worktrees/landed.ts"
import { readNotes } from "../../worktrees/notes.ts"
import { requireRepository } from "../../worktrees/repository.ts"
import type { BasedWorktree } from "../../worktrees/Worktrees.ts"
import type { Comparison } from "../Branches.ts"
import { readStatus } from "./status.ts"
import { snapshot } from "./worktree.ts"

/** Compares many worktrees with their targets, in as few git processes as will do. */

const AT_ONCE = 8
/** Keeps a command line well within the system's limit. With more, git looks at every file. */
const MOST_PATHS = 500
/** A larger untracked file counts as binary. */
const LARGEST_TEXT = 8 * 1024 * 1024
const NEWLINE = 10

/** Reads one entry of `--numstat -z`, without renames. */
export const parseNumstat = (entry: string): FileStat => {
  const [, added, removed, path = ""] = /^(?:(\d+)\t(\d+)|-\t-)\t(.*)$/s.exec(entry) ?? []
  return { path, added: added ? Number(added) : null, removed: removed ? Number(removed) : null }
}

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

/** How each of these commits stands to each other, from one listing of all that they don't share. */
const readHistory = Effect.fnUntraced(function* (repo: string, commits: ReadonlyArray<string>) {
  const [floor] = linesOf((yield* tryGit(repo, ["merge-base", "--octopus", ...commits])).stdout)
  const listed = yield* git(repo, [
    "rev-list",
    "--parents",
    "--topo-order",
    ...commits,
    ...(floor ? [`^${floor}`] : []),
    "--",
  ])
  const rows = linesOf(listed).map((row) => row.split(" "))
  /** Children first. */
  const ancestry = (start: string): ReadonlySet<string> => {
    const [reached, found] = [new Set([start]), new Set<string>()]
    for (const [id = "", ...parents] of rows) {
      if (!reached.has(id)) continue
      found.add(id)
      for (const parent of parents) reached.add(parent)
    }
    return found
  }
  return (tip: string, onto: string) => {
    const [own, other] = [ancestry(tip), ancestry(onto)]
    const shared = [...own].filter((id) => other.has(id))
    return { ahead: own.size - shared.length, behind: other.size - shared.length, since: shared[0] ?? floor ?? onto }
  }
})

/** The output of `git diff-tree` for each pair of a commit and an older one. */
const diffEach = Effect.fnUntraced(function* (
  repo: string,
  format: string,
  pairs: ReadonlyArray<readonly [string, string]>,
) {
  const stdin = pairs.map((pair) => `${pair.join(" ")}\n`).join("")
  const diffs: Array<Array<string>> = []
  for (const entry of entriesOf(yield* git(repo, ["diff-tree", "--stdin", "--always", "-r", "-z", format], { stdin })))
    if (entry === pairs[diffs.length]?.[0]) diffs.push([])
    else diffs.at(-1)?.push(entry)
  return diffs
})

/** Changes in unrelated folders can't conflict. Within one they can, as when one side renames it. */
const mayConflict = (ours: ReadonlyArray<string>, theirs: ReadonlyArray<string>): boolean => {
  const placesOf = (files: ReadonlyArray<string>): ReadonlyArray<string> => [
    ...new Set(files.map((file) => file.replace(/\/[^/]*$/, ""))),
  ]
  const places = placesOf(theirs)
  return placesOf(ours).some((one) => places.some((other) => isWithin(one, other) || isWithin(other, one)))
}

/** The files that differ from `since`, given those whose commits do. */
const withUncommitted = Effect.fnUntraced(function* (
  { path, changed, untracked }: { readonly path: string } & Record<"changed" | "untracked", ReadonlyArray<string>>,
  since: string,
  committed: ReadonlyArray<FileStat>,
) {
  const args = ["diff-index", "--numstat", "-z", since, "--", ...(changed.length > MOST_PATHS ? [] : changed)]
  const edited = changed.length === 0 ? "" : yield* git(path, args, { env: { GIT_LITERAL_PATHSPECS: "1" } })
  const isChanged = new Set(changed)
  const files = [
    ...committed.filter((file) => !isChanged.has(file.path)),
    ...entriesOf(edited).map(parseNumstat),
    ...(yield* Effect.forEach(untracked, (file) => statOfNew(path, file))),
  ]
  return [...new Map(files.map((file) => [file.path, file])).values()]
})

const branchesOf = Effect.fnUntraced(function* (repo: string) {
  const format = "--format=%(HEAD) %(objectname) %(tree) %(refname:lstrip=2)"
  return linesOf(yield* git(repo, ["for-each-ref", format, "refs/heads"])).map((row) => {
    const [onto = "", tree = "", into = ""] = row.slice(2).split(" ")
    return { into, onto, tree, isCurrent: row.startsWith("*") }
  })
})

/** What git can't read spoils the answer for nothing else. */
const orNothing = <A, R>(
  effect: Effect.Effect<ReadonlyArray<A>, { readonly message: string }, R>,
): Effect.Effect<ReadonlyArray<A>, never, R> =>
  Effect.catchAll(effect, ({ message }) => Effect.as(Effect.logWarning(message), []))

const eachOf = <A, B, R>(
  items: ReadonlyArray<A>,
  read: (item: A, at: number) => Effect.Effect<ReadonlyArray<B>, { readonly message: string }, R>,
): Effect.Effect<ReadonlyArray<B>, never, R> =>
  Effect.map(
    Effect.forEach(items, (item, at) => orNothing(read(item, at)), { concurrency: AT_ONCE }),
    Array.flatten,
  )

const compareIn = Effect.fnUntraced(function* (repo: string, worktrees: ReadonlyArray<BasedWorktree>) {
  const branches = yield* branchesOf(repo)
  const repository = yield* Effect.cached(requireRepository(repo))
  const notes = yield* Effect.cached(Effect.flatMap(repository, readNotes))
  const present = yield* eachOf(
    worktrees,
    Effect.fnUntraced(function* ({ path, target }) {
      const branch = branches.find(({ into, isCurrent }) => (target ? into === target : isCurrent))
      // Without this file, git would answer for the repository around the worktree.
      if (branch === undefined || (yield* (yield* FileReader).stat(`${path}/.git`)) === undefined) return []
      const { tip, changed, untracked } = yield* readStatus(path, notes)
      return tip === undefined ? [] : [{ ...branch, path, tip, changed, untracked }]
    }),
  )
  if (present.length === 0) return []
  const standing = yield* readHistory(repo, [...new Set(present.flatMap(({ tip, onto }) => [tip, onto]))])
  const all = present.map((one) => ({ ...one, ...standing(one.tip, one.onto) }))
  const [ours, theirs] = yield* Effect.all(
    [
      diffEach(
        repo,
        "--numstat",
        all.map(({ tip, since }) => [tip, since]),
      ),
      diffEach(
        repo,
        "--name-only",
        all.map(({ onto, since }) => [onto, since]),
      ),
    ],
    { concurrency: 2 },
  )
  return yield* eachOf(
    all,
    Effect.fnUntraced(function* (one, at) {
      const committed = (ours[at] ?? []).map(parseNumstat)
      const needsTrial = mayConflict(
        committed.map(({ path }) => path),
        theirs[at] ?? [],
      )
      const trial = needsTrial ? yield* trialMerge(repo, one.onto, one.tip) : undefined
      // The target has a copy of these commits, such as a squash.
      const isCopied = trial?.isClean === true && trial.tree === one.tree
      const uncommitted = [...one.changed, ...one.untracked]
      // Work that can't be committed as it is, such as a repository of its own, is judged by its commits.
      const whole =
        isCopied || !mayConflict(uncommitted, theirs[at] ?? [])
          ? undefined
          : yield* Effect.flatMap(repository, (found) => snapshot(found, one.path, "Try the uncommitted work")).pipe(
              Effect.flatMap(({ id }) => trialMerge(repo, one.onto, id)),
              Effect.orElseSucceed(() => undefined),
            )
      const comparison: Comparison = {
        into: one.into,
        files: yield* isCopied ? withUncommitted(one, one.tip, []) : withUncommitted(one, one.since, committed),
        ahead: isCopied ? 0 : one.ahead,
        behind: one.behind,
        dirty: uncommitted.length > 0,
        conflicts: Array.dedupe((whole ?? trial)?.conflicts ?? []),
      }
      return [[one.path, comparison] as const]
    }),
  )
})

export const compare = Effect.fnUntraced(function* (worktrees: ReadonlyArray<BasedWorktree>) {
  const groups = Object.entries(Array.groupBy(worktrees, ({ repo }) => repo))
  const found = new Map(yield* eachOf(groups, (group) => compareIn(...group)))
  return worktrees.map(({ path }) => found.get(path))
})
