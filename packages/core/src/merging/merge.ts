import { Effect } from "effect"
import { someOf } from "../someOf.ts"
import { Workers } from "../workers/Workers.ts"
import { withFixes } from "./fix.ts"
import {
  Blocked,
  conflictIn,
  hasNoCommits,
  type Job,
  type Outcome,
  requireTarget,
  runJobs,
  settle,
  type SettledWork,
  unresolvedIn,
} from "./job.ts"
import type { MergeOptions } from "./Merging.ts"
import { amendReceipt, readReceipt } from "./receipts.ts"

/** A target that moves during each of this many checks needs a quieter moment. */
const MOST_BUILDS = 20

/** How it ends if the target needs nothing of `tip`. */
const withoutBuilding = Effect.fnUntraced(function* (job: Job, tip: string, onto: string, key: string | undefined) {
  const { name, branch, target } = job
  const receipt = yield* readReceipt(job.id)
  const earlier = receipt?.merge
  const already = (commit: string): Outcome => ({ status: "nothing", commit })
  if (earlier?.tip === tip && earlier.into === target.into && (yield* branch.contains(onto, earlier.commit))) {
    const isOwn = !earlier.isReported || (key !== undefined && key === earlier.key)
    return isOwn ? ({ status: "merged", commit: earlier.commit } satisfies Outcome) : already(earlier.commit)
  }
  const holder = yield* branch.holderOf(tip, onto)
  if (holder === undefined) return undefined
  if (!hasNoCommits(tip, job.worktree, receipt)) return already(holder)
  return { status: "nothing", reason: `${name} has made no commits, and stays as it is.` } satisfies Outcome
})

/** Builds on the target as it is now, checks that, and moves the target. Undefined if it had moved meanwhile. */
const buildAndAdvance = Effect.fnUntraced(function* (job: Job, work: SettledWork, options: MergeOptions) {
  const { name, branch, target, report } = job
  const { tip } = work
  const onto = yield* requireTarget(job)
  const known: Outcome | undefined = yield* withoutBuilding(job, tip, onto, options.key)
  if (known !== undefined) return known
  const marked = yield* branch.markersIn(tip, onto)
  if (marked.length > 0) {
    const reason = `${name} has committed conflict markers in ${someOf(marked)}.`
    return { status: "conflict", conflicts: marked, reason } satisfies Outcome
  }

  yield* report("building", `Merging ${name} into ${target.into}.`)
  const messages = { merge: `Merge branch '${work.branch}' into ${target.into}`, squash: job.subject }
  const built = yield* branch.build({ onto, tip, strategy: options.strategy ?? "merge", messages })
  if ("conflicts" in built) return conflictIn(job, built.conflicts)
  const { commit } = built
  if (commit === onto) return { status: "nothing", commit } satisfies Outcome
  const check = options.check ?? (yield* readReceipt(job.id))?.check
  const { failure, output = null } = (yield* built.check(check, report)) ?? {}
  if (failure !== undefined) return { status: "check-failed", output, reason: failure } satisfies Outcome

  yield* options.guard?.(commit) ?? Effect.void
  yield* amendReceipt(job, { tip, merge: { ...target, tip, commit, key: options.key, isReported: false } })
  return (yield* built.advance(target)) ? ({ status: "merged", commit, output } satisfies Outcome) : undefined
}, Effect.scoped)

const land = Effect.fnUntraced(function* (job: Job, work: SettledWork, options: MergeOptions) {
  yield* job.branch.lock("repository", job.report("waiting", `Waiting for another merge in ${job.worktree.repo}.`))
  for (let builds = 0; builds < MOST_BUILDS; builds++) {
    const outcome: Outcome | undefined = yield* buildAndAdvance(job, work, options)
    if (outcome === undefined) continue
    if (!outcome.commit || !job.target.push) return outcome
    return yield* Effect.match(job.branch.catchUp(job.target.into, outcome.commit), {
      onSuccess: () => outcome,
      onFailure: ({ message }): Outcome => ({ ...outcome, reason: `The remote has it, but ${message}` }),
    })
  }
  return yield* new Blocked({ message: `${job.target.into} moved during each of ${MOST_BUILDS} tries. Try again.` })
}, Effect.scoped)

/** Closes the worker, and removes its worktree and branch. It fails with the reason for whatever stays. */
const retire = Effect.fnUntraced(function* (job: Job, { branch, tip, hasWorktree }: SettledWork) {
  if (hasWorktree && (yield* job.branch.read).tip !== tip)
    return yield* new Blocked({ message: `${job.name} has made more commits meanwhile, so it stays open.` })
  yield* amendReceipt(job, { isRetiring: true })
  yield* job.report("closing", `Closing ${job.name}.`)
  const { worker, worktree } = yield* (yield* Workers).close(job.id)
  if (worktree?.removed === false)
    return yield* new Blocked({ message: `${worktree.path} stays: ${worktree.keptBecause.join("; ")}.` })
  if ((yield* readReceipt(job.id))?.removedAt === worker.stateSince) return
  yield* job.branch.remove(branch, tip)
  yield* amendReceipt(job, { removedAt: worker.stateSince })
})

/** The target holds the work, so nothing that goes wrong from here on changes the status. */
const finish = Effect.fnUntraced(function* (job: Job, work: SettledWork, outcome: Outcome, options: MergeOptions) {
  const { commit } = outcome
  if (!commit) return outcome
  const { tip } = work
  const earlier = (yield* readReceipt(job.id))?.merge
  const merge = { ...job.target, tip, commit, key: outcome.status === "merged" ? options.key : earlier?.key }
  const [troubles] = yield* Effect.partition(
    [
      // Work that was merged by hand has no receipt yet, and its branch is about to go.
      amendReceipt(job, { tip, merge: { ...merge, isReported: outcome.status === "nothing" } }),
      options.keep ? Effect.void : retire(job, work),
      amendReceipt(job, { merge: { ...merge, isReported: true }, isRetiring: false }),
    ],
    (step) => step,
  )
  const reasons = new Set([outcome.reason ?? [], troubles.map(({ message }) => message)].flat())
  return { ...outcome, reason: [...reasons].join(" ") || null }
})

export const merge = Effect.fnUntraced(function* (refs: ReadonlyArray<string>, options: MergeOptions = {}) {
  return yield* runJobs(refs, options, (job) =>
    withFixes(job, options, (mayCommit) =>
      Effect.gen(function* () {
        if (options.keepsCheck) yield* amendReceipt(job, { check: options.check })
        const work = yield* settle(job, mayCommit)
        if (work.unresolved.length > 0) return unresolvedIn(job, work.unresolved)
        return yield* finish(job, work, yield* land(job, work, options), options)
      }),
    ),
  )
})
