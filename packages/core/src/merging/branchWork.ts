import { InvalidInputError, WorkerStateError } from "@muster/contracts"
import { Effect, Either } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { commandFor } from "../workers/refusals.ts"
import { worktreeOf } from "../workers/view.ts"
import { type LookupError, Workers } from "../workers/Workers.ts"
import { Branches } from "./Branches.ts"
import { withFixes } from "./fix.ts"
import {
  Blocked,
  conflictIn,
  hasNoCommits,
  type Job,
  lockWorktree,
  type Outcome,
  prepare,
  requireTarget,
  runJobs,
  settle,
  syncMessage,
  unresolvedIn,
} from "./job.ts"
import type { Landing, PullRequestOptions, SyncOptions } from "./Merging.ts"
import { amendReceipt, readReceipt } from "./receipts.ts"

/** What is done with a worker's branch, short of moving its target. */

const syncOnce = Effect.fnUntraced(function* (job: Job, mayCommit: boolean, hadConflicts: boolean) {
  const { name, branch } = job
  const work = yield* settle(job, mayCommit)
  if (work.unresolved.length > 0) return unresolvedIn(job, work.unresolved)
  if (!work.hasWorktree)
    return yield* new Blocked({ message: `${name}'s worktree is gone. ${commandFor("resume", job)} makes it again.` })
  const onto = yield* requireTarget(job)
  if (yield* branch.contains(work.tip, onto)) {
    const marked = hadConflicts ? yield* branch.markersIn(work.tip, onto) : []
    if (marked.length > 0) return unresolvedIn(job, marked)
    return { status: hadConflicts ? "merged" : "nothing", commit: work.tip } satisfies Outcome
  }
  if (hasNoCommits(work.tip, job.worktree, yield* readReceipt(job.id))) yield* amendReceipt(job, { start: onto })
  const conflicts = yield* branch.takeIn(onto, { message: syncMessage(job, work.branch), leaveConflicts: false })
  if (conflicts.length > 0) return conflictIn(job, conflicts)
  return { status: "merged", commit: (yield* branch.read).tip } satisfies Outcome
})

export const sync = Effect.fnUntraced(function* (refs: ReadonlyArray<string>, options: SyncOptions = {}) {
  return yield* runJobs(refs, options, (job) =>
    Effect.gen(function* () {
      let hadConflicts = (yield* job.branch.read).unfinished === "merge"
      return yield* withFixes(job, options, (mayCommit) =>
        Effect.tap(syncOnce(job, mayCommit, hadConflicts), ({ status }: Outcome) => {
          hadConflicts ||= status === "conflict"
        }),
      )
    }),
  )
})

/** Where there is no result to give, what blocks a job is an error. */
const settleOrRefuse = Effect.fnUntraced(function* (job: Job, mayCommit: boolean) {
  yield* lockWorktree(job)
  const refuse = (message: string): Effect.Effect<never, WorkerStateError | LookupError, Workers> =>
    Effect.flatMap(Workers, ({ get }) =>
      Effect.flatMap(get(job.id), (worker) => new WorkerStateError({ worker, message })),
    )
  const work = yield* Effect.catchTag(settle(job, mayCommit), "Blocked", ({ message }) => refuse(message))
  if (work.unresolved.length > 0) return yield* refuse(unresolvedIn(job, work.unresolved).reason ?? "")
  yield* amendReceipt(job, { tip: work.tip })
  return { ...work, isEmpty: hasNoCommits(work.tip, job.worktree, yield* readReceipt(job.id)) }
})

export const commit = Effect.fnUntraced(function* (ref: string) {
  const { tip, isEmpty } = yield* settleOrRefuse(yield* prepare(ref, {}), true)
  return isEmpty ? null : tip
}, Effect.scoped)

export const pullRequest = Effect.fnUntraced(function* (ref: string, options: PullRequestOptions = {}) {
  const job = yield* prepare(ref, { into: options.into, push: true })
  const onto = yield* requireTarget(job)
  const { branch, tip } = yield* settleOrRefuse(job, options.commit ?? false)
  const { into } = job.target
  if (yield* job.branch.contains(onto, tip))
    return yield* new InvalidInputError({ message: `${job.name} has no commits that the remote's ${into} lacks.` })
  return yield* job.branch.pullRequest({ branch, into, title: job.subject, draft: options.draft ?? false })
}, Effect.scoped)

export const landed = Effect.fnUntraced(function* (ref: string) {
  // The log forgets closed workers, and their receipts stay.
  const found = yield* Effect.either((yield* SessionRegistry).resolve(ref))
  const record = Either.getOrUndefined(found)
  const receipt = yield* readReceipt(record?.session_id ?? ref)
  if (receipt === undefined) yield* found
  const worktree = record === undefined ? receipt?.worktree : worktreeOf(record)
  if (!worktree) return null
  const branch = yield* (yield* Branches).open(worktree)
  const earlier = receipt?.merge
  const isOwnBranch = record !== undefined && receipt?.removedAt !== record.state_since
  const tip = (isOwnBranch ? (yield* branch.read).tip : undefined) ?? receipt?.tip
  if (tip === undefined || (earlier === undefined && hasNoCommits(tip, worktree, receipt))) return null

  if (earlier?.tip === tip) {
    const now = yield* branch.tipOf(earlier)
    const landing: Landing = { into: earlier.into, commit: earlier.commit }
    if (now !== undefined && (yield* branch.contains(now, earlier.commit))) return landing
  }
  const into = worktree.target ?? (yield* branch.defaultTarget)
  if (into === undefined) return null
  for (const push of [false, true]) {
    const onto = yield* branch.tipOf({ into, push })
    const holder = onto && (yield* branch.holderOf(tip, onto))
    if (holder) return { into, commit: holder } satisfies Landing
  }
  return null
})
