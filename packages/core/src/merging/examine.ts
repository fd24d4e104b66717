import type { Held } from "@muster/contracts"
import { Effect } from "effect"
import { Gatekeeper, type PutBack } from "../gate/Gatekeeper.ts"
import { junkIn } from "../gate/junk.ts"
import { someOf } from "../someOf.ts"
import { Blocked, type Repo, type Target } from "./Branches.ts"
import { judgeAlone, passesOnce } from "./line/checks.ts"
import { lineFor } from "./line/files.ts"
import type { MergeOptions } from "./Merging.ts"
import { type Lineage, lineageOf, type OwnChange, rangeOn, trialOf } from "./own.ts"
import { amendReceipt, fileNameFor, readReceipt } from "./receipts.ts"
import { conflictIn, type Outcome, refuseSecrets, requireTarget, type SettledWork, type Source } from "./source.ts"

/** What is asked of work before it may land: of all work, and through the gate of a task's. */

/** A change that isn't empty, has no secret, and merges with the target as that was last seen. */
export interface Fit {
  readonly status: "fit"
  readonly lineage: Lineage
  readonly own: OwnChange
  readonly onto: string
  /** The files of the merged result. */
  readonly tree: string
  readonly checks: ReadonlyArray<string>
}

/** `nothing` has a commit if the target holds the work already, and none if there is no work. */
export const screen = Effect.fnUntraced(function* (source: Source, work: SettledWork, options: MergeOptions) {
  const { name, branch, target } = source
  const { repo } = branch
  const { tip } = work
  const onto = yield* requireTarget(source)
  const receipt = yield* readReceipt(source.id)
  const { merge } = receipt ?? {}
  const known = { ...source, receipt }
  const found = yield* lineageOf(known, work.branch, tip, target.into)
  const range = target.at === undefined ? yield* rangeOn(known, found, onto) : undefined
  if (range !== undefined) {
    const isOwn = merge?.commit === range.commit && (!merge.isReported || (options.key && options.key === merge.key))
    return { status: isOwn ? "merged" : "nothing", ...range } satisfies Outcome
  }

  // What an earlier squash took of this branch is the target's now.
  const wasCopied = merge && !(yield* repo.contains(onto, merge.tip)) && (yield* repo.contains(onto, merge.commit))
  const lineage = wasCopied ? { ...found, tookIn: [...found.tookIn, merge.tip] } : found
  const { own, since, tree, conflicts, isEmpty } = yield* trialOf(repo, lineage, onto)
  const base = isEmpty ? undefined : yield* repo.mergeBase(since, own.tip)
  yield* amendReceipt(source, { tip, ...(base && { own: { tip, base } }) })
  if (isEmpty)
    return {
      status: "nothing",
      reason: `${name} has no change for ${target.into}, and stays as it is.`,
    } satisfies Outcome

  const marked = yield* branch.markersIn(own.tip, since)
  if (marked.length > 0) {
    const reason = `${name} has committed conflict markers in ${someOf(marked)}.`
    return { status: "conflict", conflicts: marked, reason } satisfies Outcome
  }
  const cleanMessage = fileNameFor(source.message)
  if (!options.allowSecrets && (receipt?.clean !== tip || receipt.cleanMessage !== cleanMessage)) {
    yield* refuseSecrets(source, tip, [since, ...(receipt?.clean ? [receipt.clean] : [])])
    yield* amendReceipt(source, { clean: tip, cleanMessage })
  }
  if (conflicts.length > 0) return conflictIn(name, target, conflicts)
  const unpublished = yield* branch.unpublished(onto, tree)
  if (unpublished.length > 0)
    return yield* new Blocked({
      message: `${name} moves the submodule ${someOf(unpublished)} to a commit that its remote lacks, so nobody else could check ${target.into} out. Push that commit from ${source.worktree.path}.`,
    })
  const checks = yield* repo.checksFor(options.check ?? source.terms?.check ?? receipt?.check)
  const fit: Fit = { status: "fit", lineage, own, onto, tree, checks }
  return fit
})

/** For work that goes into no line yet. Undefined if the merged result passes its checks. */
export const checkAlone = Effect.fnUntraced(function* (
  repo: Repo,
  target: Target,
  { onto, tree, checks }: Pick<Fit, "onto" | "tree" | "checks">,
  sandbox: boolean,
) {
  if (checks.length === 0) return undefined
  return yield* judgeAlone(yield* lineFor(repo, target), {
    commit: yield* repo.graft(tree, [onto]),
    onto,
    checks,
    sandbox,
  })
})

/** Past so many commits, the work is squashed unread. */
const MOST_COMMITS = 100

/** Whether a commit of the work has junk that a later one takes out, which would stay in the target's history. */
export const hasBuriedJunk = Effect.fnUntraced(function* (repo: Repo, { own, onto, tree }: Fit) {
  const commits = (yield* repo.history([own.tip], [onto, ...own.foreign])).filter(({ parents }) => parents.length === 1)
  if (commits.length < 2 || commits.length > MOST_COMMITS) return commits.length > MOST_COMMITS
  const sizes = new Map(
    (yield* repo.changes(onto, tree)).map(({ path, size, status }) => [path, status === "deleted" ? -1 : size]),
  )
  return yield* Effect.exists(commits, ({ id, parents: [parent = onto] }) =>
    Effect.gen(function* () {
      const files = (yield* repo.changes(parent, id)).filter(({ path, size }) => sizes.get(path) !== size)
      const { paths } = yield* junkIn({ files, read: (side, path) => repo.textAt(side === "before" ? onto : id, path) })
      return paths.length > 0
    }),
  )
})

/**
 * What the gate holds the work for, but for files that are as in `theirs`, which a person pushed. An outcome if it had to
 * run the check, and that fails on the work as it is.
 */
export const passGate = Effect.fnUntraced(function* (source: Source, { onto, tree, checks }: Fit, theirs?: string) {
  const { repo } = source.branch
  const files = yield* repo.changes(onto, tree)
  const own = theirs && new Set((yield* repo.changes(theirs, tree)).flatMap(({ path, from = path }) => [path, from]))
  const isOwn = ({ paths }: Held): boolean => !own || paths.some((path) => own.has(path))
  const {
    held: all,
    check,
    tests,
  } = yield* (yield* Gatekeeper).examine({
    repo: repo.root,
    files,
    read: (side, path) => repo.textAt(side === "before" ? onto : tree, path),
    check: checks.length === 0 ? undefined : checks.join(" && "),
  })
  const held = all.filter(isOwn)
  const added = new Set(files.flatMap(({ path, status }) => (status === "added" ? path : [])))
  // The work's new tests are left out of the second run, but aren't what it is held for, unless nothing else is.
  const pathsOf = (some: PutBack): Array<string> => {
    const changed = [...some.keys()].filter((path) => !added.has(path))
    return changed.length > 0 ? changed : [...some.keys()]
  }
  const facts = { status: "examined", files, changesTests: pathsOf(tests), changesCheck: pathsOf(check) } as const
  if (held.length > 0 || checks.length === 0 || check.size + tests.size === 0) return { ...facts, held }

  const line = yield* lineFor(repo, source.target)
  const putBack = (...all: ReadonlyArray<PutBack>): ReturnType<typeof repo.graft> => {
    const edits = all.flatMap((some) => [...some])
    return repo.graft(
      tree,
      [onto],
      new Map(edits.map(([path, edit]) => [path, edit === "before" ? { from: onto } : edit])),
    )
  }
  const subject = { onto, checks, sandbox: source.worktree.sandbox === true }
  const passes = (commit: string): ReturnType<typeof passesOnce> => passesOnce(line, { ...subject, commit })
  const isSound = yield* passes(yield* putBack(check, tests))
  // That run left the work's own tests out, and the target's own check must not fail on those either.
  const replaced: PutBack = new Map([...check].filter(([path]) => !added.has(path) && !path.endsWith("conftest.py")))
  const hasNewTests = replaced.size > 0 && (tests.size > 0 || [...check.keys()].some((path) => added.has(path)))
  if (isSound && (!hasNewTests || (yield* passes(yield* putBack(replaced))))) return { ...facts, held }
  const failure = yield* judgeAlone(line, { ...subject, commit: yield* putBack() })
  if (failure !== undefined) return failure
  const isCheck = check.size > 0 && (isSound || tests.size === 0 || !(yield* passes(yield* putBack(check))))
  const found: Held = isCheck
    ? {
        reason: "check",
        paths: pathsOf(check),
        detail: "The check passes only with this work's version of what it runs.",
      }
    : { reason: "tests", paths: pathsOf(tests), detail: "The check fails with the tests as the target has them." }
  return { ...facts, held: [found].filter(isOwn) }
})
