import type { MergeStrategy } from "@muster/contracts"
import { Effect } from "effect"
import { complaintOf, entriesOf, git, linesOf, tryGit } from "../../worktrees/git.ts"
import { trialMerge } from "../../worktrees/landed.ts"
import type { Repository } from "../../worktrees/repository.ts"
import { Blocked, type Blueprint } from "../Branches.ts"

/** Makes the commits that land, with the user's identity, signing and hooks. */

/** Settings for a git outside the main checkout. Hooks may be in an ignored folder of it, as husky's are. */
export const withUsersHooks = Effect.fnUntraced(function* ({ root }: Repository) {
  return ["-c", `core.hooksPath=${yield* git(root, ["rev-parse", "--path-format=absolute", "--git-path", "hooks"])}`]
})

export const unmergedIn = Effect.fnUntraced(function* (dir: string) {
  const entries = entriesOf(yield* git(dir, ["ls-files", "--unmerged", "-z"]))
  return [...new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)))]
})

/** Runs a git that merges or commits, and gives its conflicts. */
export const conflictsOf = Effect.fnUntraced(function* (
  dir: string,
  settings: ReadonlyArray<string>,
  args: ReadonlyArray<string>,
) {
  // A recorded resolution that git staged by itself would hide the conflict.
  const output = yield* tryGit(dir, [...settings, "-c", "rerere.autoUpdate=false", ...args])
  const conflicts = output.exitCode === 0 ? [] : yield* unmergedIn(dir)
  if (output.exitCode === 0 || conflicts.length > 0) return conflicts
  // Git itself dies with 128, as when it lacks an identity or can't sign.
  const isHook = output.exitCode === 1 && !output.stderr.includes("would be overwritten")
  const message = `git ${args[0]} was refused${isHook ? " by a hook" : ""}: ${complaintOf(output)}`
  return yield* new Blocked({ message, ...(isHook && { because: "hook" }) })
})

/** Puts a scratch worktree on a commit, whatever was begun there. */
export const moveTo = Effect.fnUntraced(function* (dir: string, commit: string) {
  yield* tryGit(dir, ["rebase", "--quit"])
  yield* git(dir, ["reset", "--quiet", "--hard", "--no-recurse-submodules", commit, "--"])
})

interface Site extends Blueprint {
  readonly dir: string
  readonly hooks: ReadonlyArray<string>
}

const squash = Effect.fnUntraced(function* ({ dir, hooks, onto, since, tip, messages }: Site) {
  if (since !== onto) yield* moveTo(dir, since)
  const conflicts = yield* conflictsOf(dir, hooks, ["merge", "--quiet", "--squash", "--ff", tip])
  if (conflicts.length > 0) return conflicts
  if (since !== onto) yield* git(dir, ["reset", "--quiet", "--soft", onto, "--"])
  const own = linesOf(yield* git(dir, ["rev-list", "--no-merges", "--reverse", "--format=%s", `${since}..${tip}`]))
  const [first = "", ...rest] = own
  const subjects = own.flatMap((line) => (/^commit [0-9a-f]{40,}$/.test(line) ? [] : [`- ${line}`]))
  const message =
    rest.length === 1
      ? [`--reuse-message=${first.slice("commit ".length)}`]
      : ["-m", messages.squash, ...(messages.squash.includes("\n") ? [] : ["-m", subjects.join("\n")])]
  // It isn't empty, but git takes it to be if only a submodule that diffs ignore has moved.
  return yield* conflictsOf(dir, hooks, ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", ...message])
})

/** A rebase drops merge commits, and with them how their conflicts were resolved. Such a branch goes as one commit. */
const rebase = Effect.fnUntraced(function* (site: Site) {
  const { dir, hooks, onto, since, tip } = site
  const options = ["--quiet", "--no-autosquash", "--no-update-refs", "--no-fork-point", "--onto", onto]
  const settings = [...hooks, "-c", "rebase.rebaseMerges=false"]
  const conflicts = yield* conflictsOf(dir, settings, ["rebase", ...options, since, tip])
  const replayed = conflicts.length === 0 ? yield* git(dir, ["rev-parse", "HEAD^{tree}"]) : undefined
  // A merge on the branch may have taken out what one of its commits put in, which must not come back as history.
  const isPlain = since === onto || (yield* git(dir, ["rev-list", "--merges", "-1", `${since}..${tip}`])) === ""
  if (isPlain && replayed !== undefined && replayed === (yield* trialMerge(dir, since, tip))?.tree) return []
  yield* moveTo(dir, onto)
  return yield* squash(site)
})

/** A merge commit would bring all of the branch's history, and under `merge.ff=only` the user wants none. */
const mergeCommit = Effect.fnUntraced(function* (site: Site) {
  const { dir, hooks, onto, since, tip, messages } = site
  if (since !== onto) return yield* rebase(site)
  if ((yield* tryGit(dir, ["config", "--get", "merge.ff"])).stdout.trim() === "only") return yield* rebase(site)
  return yield* conflictsOf(dir, hooks, ["merge", "--quiet", "--no-edit", "-m", messages.merge, tip])
})

const STRATEGIES: Record<MergeStrategy, (site: Site) => ReturnType<typeof conflictsOf>> = {
  merge: mergeCommit,
  squash,
  rebase,
}

/** Takes a scratch worktree from `onto` to the merged result, or gives the conflicts. */
export const buildIn = Effect.fnUntraced(function* (repository: Repository, dir: string, plan: Blueprint) {
  const conflicts = yield* STRATEGIES[plan.strategy]({ ...plan, dir, hooks: yield* withUsersHooks(repository) })
  return conflicts.length > 0 ? { conflicts } : yield* git(dir, ["rev-parse", "HEAD"])
})
