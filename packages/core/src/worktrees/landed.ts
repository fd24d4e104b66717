import { Effect } from "effect"
import { commitOf, entriesOf, git, isAncestor, linesOf, tryGit } from "./git.ts"
import type { BasedWorktree } from "./Worktrees.ts"

/** Whether a branch's work has reached its target, by whatever way. */

type Origin = Pick<BasedWorktree, "base" | "target">

/** The search for a squashed commit costs one git process for each that it tries. */
const MOST_CANDIDATES = 50

/** The commits whose history isn't the worker's own work: its target, that one's upstream, and the main checkout. */
export const targetTips = Effect.fnUntraced(function* (root: string, target: string | undefined) {
  const names = [...(target === undefined ? [] : [`refs/heads/${target}`]), `${target ?? ""}@{upstream}`, "HEAD"]
  const tips = yield* Effect.forEach(names, (name) => commitOf(root, name), { concurrency: "unbounded" })
  return [...new Set(tips.filter((tip) => tip !== undefined))]
})

/** What merging two commits would give, with no checkout. Undefined if git can't tell: before 2.38, for one. */
export const trialMerge = Effect.fnUntraced(function* (root: string, ours: string, theirs: string) {
  const options = ["--write-tree", "--name-only", "--no-messages", "-z"]
  const { exitCode, stdout } = yield* tryGit(root, ["merge-tree", ...options, ours, theirs])
  const [tree, ...conflicts] = entriesOf(stdout)
  return exitCode > 1 || tree === undefined ? undefined : { tree, conflicts, isClean: exitCode === 0 }
})

/** The first commit of `target` that has all the changes of `tip`, though not its commits: a squash, or a rebase's last. */
export const copiedAs = Effect.fnUntraced(function* (root: string, tip: string, target: string) {
  const changed = yield* tryGit(root, ["diff", "--name-only", "--no-renames", "-z", `${target}...${tip}`, "--"])
  const files = entriesOf(changed.stdout).filter((file) => !file.includes("\n"))
  if (files.length === 0) return undefined
  const touching = yield* git(root, ["rev-list", "--first-parent", "--reverse", "--format=%T", "--stdin"], {
    stdin: [target, `^${tip}`, "--", ...files, ""].join("\n"),
    env: { GIT_LITERAL_PATHSPECS: "1" },
  })
  const candidates = [...touching.matchAll(/^commit (\w+)\n(\w+)/gm)].map(([, commit = "", tree]) => ({ commit, tree }))
  const last = candidates.at(-1)
  if (last === undefined) return undefined
  // Changes that would merge cleanly now, and alter something, were never there or were taken back.
  const now = yield* trialMerge(root, last.commit, tip)
  if (now === undefined || (now.isClean && now.tree !== last.tree)) return undefined
  for (const { commit, tree } of candidates.slice(0, -1).slice(0, MOST_CANDIDATES)) {
    const then = yield* trialMerge(root, commit, tip)
    if (then?.isClean && then.tree === tree) return commit
  }
  return now.isClean ? last.commit : undefined
})

/** Commits of `tip` whose changes neither the base nor the target has. A missing branch has none. */
export const commitsAhead = Effect.fnUntraced(function* (root: string, tip: string, { base, target }: Origin) {
  const tips = yield* targetTips(root, target)
  const known = base === null ? tips : [...tips, base]
  const own = linesOf(yield* git(root, ["rev-list", "--ignore-missing", tip, "--not", ...known, "--"]))
  if (own.length === 0) return 0
  const isCopied = yield* Effect.exists(tips, (other) => Effect.map(copiedAs(root, tip, other), Boolean))
  return isCopied ? 0 : own.length
})

/** The base or, once `tip` has taken in later commits of its target, the last of those. */
export const latestBase = Effect.fnUntraced(function* (root: string, tip: string, base: string, target?: string) {
  const shared = (yield* tryGit(root, ["merge-base", tip, ...(yield* targetTips(root, target))])).stdout.trim()
  if (shared === "") return base
  // After a rebase onto rewritten history, the base is no part of the branch any more.
  const isBetter = (yield* isAncestor(root, base, shared)) || !(yield* isAncestor(root, base, tip))
  return isBetter ? shared : base
})
