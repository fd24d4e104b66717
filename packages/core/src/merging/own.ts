import { Effect, Schema } from "effect"
import type { BasedWorktree } from "../worktrees/Worktrees.ts"
import type { Branch, Commit, Repo } from "./Branches.ts"
import { allReceipts, type Receipt, type Terms } from "./receipts.ts"

/**
 * A worker's own change is the difference between its branch and the commit of the target that it last took in. Only
 * that lands, and the worker is merged only if the target holds it. This is the one place that tells either.
 */

const Commits = Schema.Array(Schema.String)

/** Where a branch has been. */
export const Lineage = Schema.Struct({
  tip: Schema.String,
  /** Each commit that it has been at, and those among them that were made on it, newest first. */
  held: Commits,
  made: Commits,
  /** Commits that are known to be no work of its own. */
  tookIn: Commits,
  /** The branches whose commits are never its own, wherever those have been. */
  targets: Schema.Array(Schema.String),
})
export type Lineage = typeof Lineage.Type

/** A branch that has moved more often has had its target's commits in one of these as well. */
const MOST_MOVES = 200

interface Known {
  readonly worktree: BasedWorktree
  readonly branch: Branch
  readonly receipt: Receipt | undefined
  readonly terms?: Terms | undefined
}

export const lineageOf = Effect.fnUntraced(function* (known: Known, name: string, tip: string, into: string) {
  const { worktree, branch, receipt, terms } = known
  const moves = (yield* branch.moves(name)).slice(0, MOST_MOVES)
  const lineage: Lineage = {
    tip,
    held: [...new Set([tip, ...moves.map(({ commit }) => commit), worktree.base ?? tip])],
    made: moves.flatMap(({ commit, isMade }) => (isMade ? commit : [])),
    tookIn: [worktree.start ?? [], terms?.start ?? [], receipt?.tookIn ?? []].flat(),
    targets: [...new Set([into, worktree.target ?? into])],
  }
  return lineage
})

/** These commits and their ancestors, among `commits`, which has children first. */
const reachOf = (commits: ReadonlyArray<Commit>, starts: ReadonlyArray<string>): ReadonlySet<string> => {
  const [wanted, found] = [new Set(starts), new Set<string>()]
  for (const { id, parents } of commits) {
    if (!wanted.has(id)) continue
    found.add(id)
    for (const parent of parents) wanted.add(parent)
  }
  return found
}

/**
 * The newest commits that came from a target which lacks them now: those that the branch has, and those that it had
 * before it was rewritten. `commits` are all that the target lacks, of the branch and of `formers`, its earlier tips.
 */
export const leftBehind = (
  commits: ReadonlyArray<Commit>,
  { tip, held, made, tookIn }: Lineage,
  formers: ReadonlyArray<string>,
): { readonly kept: ReadonlyArray<string>; readonly rewritten: ReadonlyArray<string> } => {
  const everHeld = reachOf(commits, held)
  const withOwn = new Set(made)
  for (const { id, parents } of commits.toReversed()) if (parents.some((parent) => withOwn.has(parent))) withOwn.add(id)
  // A target that had the work for a while, as after a trial merge, doesn't make it the target's.
  const theirs = formers.filter((id) => !withOwn.has(id) || (everHeld.has(id) && !made.includes(id)))
  const foreign = reachOf(commits, [...tookIn, ...theirs])
  const newestIn = (reach: ReadonlySet<string>): ReadonlyArray<string> => {
    const shared = commits.filter(({ id }) => reach.has(id) && foreign.has(id))
    const older = new Set(shared.flatMap(({ parents }) => parents))
    return shared.flatMap(({ id }) => (older.has(id) ? [] : id))
  }
  const kept = newestIn(reachOf(commits, [tip]))
  return { kept, rewritten: newestIn(everHeld).filter((id) => !kept.includes(id)) }
}

/** What `tip` has beyond the target and beyond `foreign`. */
export interface OwnChange {
  readonly tip: string
  readonly foreign: ReadonlyArray<string>
}

/** A commit with the files of `onto` that counts the foreign commits as merged, so that a merge brings none of them. */
export const footingOf = (repo: Repo, { foreign }: OwnChange, onto: string): ReturnType<Repo["graft"]> =>
  foreign.length === 0 ? Effect.succeed(onto) : repo.graft(onto, [onto, ...foreign])

export const ownChange = Effect.fnUntraced(function* (repo: Repo, lineage: Lineage, onto: string) {
  const formers = yield* repo.formerTips(lineage.targets)
  const commits = yield* repo.history([...lineage.held, ...lineage.tookIn, ...formers], [onto])
  const { kept, rewritten } = leftBehind(commits, lineage, formers)
  const { tip, held } = lineage
  const own: OwnChange = { tip, foreign: kept }

  // A rebase or an amend copies commits of the target into ones that look like the worker's own.
  const onTarget = held.filter((id) => id !== tip && !commits.some((commit) => commit.id === id))
  const absorbed = yield* Effect.filter(yield* repo.lacks(tip, onTarget), (commit) =>
    Effect.zipWith(repo.trial(tip, commit), repo.treeOf(tip), ({ tree }, same) => tree === same),
  )
  const broughtBy = Effect.fnUntraced(function* (ours: string, theirs: string) {
    return (yield* repo.changes(onto, (yield* repo.trial(ours, theirs)).tree)).map(({ path }) => path)
  })
  const touched = new Set(rewritten.length === 0 ? [] : yield* broughtBy(yield* footingOf(repo, own, onto), tip))
  const copied = yield* Effect.filter(rewritten, (commit) =>
    Effect.map(broughtBy(onto, commit), (paths) => paths.some((path) => touched.has(path))),
  )
  const originals = [...absorbed, ...copied]
  if (originals.length === 0) return own
  return { tip: yield* repo.graft(tip, [tip, ...originals]), foreign: [...kept, ...originals] } satisfies OwnChange
})

/** The own change, and what it makes of the target. */
export const trialOf = Effect.fnUntraced(function* (repo: Repo, lineage: Lineage, onto: string) {
  const own = yield* ownChange(repo, lineage, onto)
  const since = yield* footingOf(repo, own, onto)
  const [{ tree, conflicts }, before] = yield* Effect.all([repo.trial(since, own.tip), repo.treeOf(onto)], {
    concurrency: 2,
  })
  return { own, since, tree, conflicts, isEmpty: conflicts.length === 0 && tree === before }
})

/** `base..commit` on a target is a worker's own change. 0.2.0 noted no base. */
export interface Range {
  readonly commit: string
  readonly base: string | null
}

/** The commits of a copy that a person made: one for each of the branch's, as by a rebase, or else one. */
export const copyRange = Effect.fnUntraced(function* (repo: Repo, tip: string, commit: string) {
  const count = (yield* repo.history([tip], [commit])).filter(({ parents }) => parents.length === 1).length
  const far = count > 1 ? yield* repo.commitOf(`${commit}~${count}`) : undefined
  const isExact = far !== undefined && (yield* repo.trial(far, tip)).tree === (yield* repo.treeOf(commit))
  return { commit, base: isExact ? far : ((yield* repo.commitOf(`${commit}~1`)) ?? null) } satisfies Range
})

const taskIn = (message: string = ""): string | undefined => /^Muster-Task: (.+)$/m.exec(message)?.[1]

/** Another task may make the same change, and more. That merges nothing of this one. */
const isAnothers = Effect.fnUntraced(function* (
  { worktree, branch: { repo }, terms }: Known,
  commit: string,
  onto: string,
) {
  if (terms === undefined) return false
  const task = taskIn((yield* repo.messages(commit, [`${commit}~1`])).at(-1)?.text)
  if (task !== undefined) return task !== taskIn(terms.message)
  const since = new Set([commit, ...(yield* repo.history([onto], [commit])).map(({ id }) => id)])
  return (yield* allReceipts).some(
    ({ merge, worktree: { path } }) =>
      path !== worktree.path && merge && since.has(merge.commit) && !since.has(merge.base ?? ""),
  )
})

/** The newest commit of the target that `commit` stands on, for work that the target was fast-forwarded to. */
const lastTakenIn = Effect.fnUntraced(function* (repo: Repo, lineage: Lineage, commit: string, first: string | null) {
  const theirs = new Set([...lineage.tookIn, ...(yield* repo.formerTips(lineage.targets))])
  const commits = yield* repo.history([commit], first === null ? [] : [first])
  return commits.find(({ id }) => id !== commit && theirs.has(id) && !lineage.made.includes(id))?.id
})

/** Where `onto` got the whole of the worker's own change, by whatever way. Undefined if it hasn't, or there is none. */
export const rangeOn = Effect.fnUntraced(function* (known: Known, lineage: Lineage, onto: string) {
  const { worktree, branch, receipt } = known
  const { repo } = branch
  const { tip } = lineage
  const { merge, own } = receipt ?? {}
  if (merge?.tip === tip && (yield* repo.contains(onto, merge.commit)))
    return { commit: merge.commit, base: merge.base ?? null } satisfies Range

  if (!(yield* repo.contains(onto, tip))) {
    const copy = yield* repo.holderOf(tip, onto)
    if (copy === undefined || (yield* isAnothers(known, copy, onto))) return undefined
    // What the target has a copy of may be only commits that were its own before it was rewritten.
    const change = yield* ownChange(repo, lineage, onto)
    const from = yield* repo.mergeBase(yield* footingOf(repo, change, onto), change.tip)
    const isOwn = from !== undefined && (yield* repo.changes(from, change.tip)).length > 0
    return isOwn ? yield* copyRange(repo, tip, copy) : undefined
  }

  // A branch that has only caught up with the target is in it too.
  const last = yield* Effect.findFirst([...lineage.made, ...(own ? [own.tip] : [])], (made) => repo.contains(tip, made))
  const commit = last._tag === "Some" ? yield* repo.holderOf(last.value, onto) : undefined
  if (last._tag === "None" || commit === undefined) return undefined
  const base =
    commit !== last.value
      ? ((yield* repo.commitOf(`${commit}~1`)) ?? null)
      : own?.tip === commit
        ? own.base
        : ((yield* lastTakenIn(repo, lineage, commit, worktree.base)) ?? worktree.base)
  return base !== null && (yield* repo.changes(base, commit)).length === 0
    ? undefined
    : ({ commit, base } satisfies Range)
})

/** Whether `onto` still has what was merged as this range, be it as a copy after the target was rebased. */
export const stillHolds = Effect.fnUntraced(function* (repo: Repo, { commit, base }: Range, onto: string) {
  if (yield* repo.contains(onto, commit)) return true
  if ((yield* repo.commitOf(commit)) === undefined) return false
  const from = base ?? (yield* repo.commitOf(`${commit}~1`))
  if (from === undefined) return false
  const { tree, conflicts } = yield* repo.trial(yield* repo.graft(onto, [onto, from]), commit)
  if (conflicts.length === 0) return tree === (yield* repo.treeOf(onto))
  // Later commits have changed its lines, so a copy is looked for among the earlier ones.
  return (yield* repo.holderOf(commit, onto)) !== undefined
})
