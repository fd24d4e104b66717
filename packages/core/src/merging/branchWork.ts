import { advise, type Notice, WorkerStateError } from "@muster/contracts"
import { Effect } from "effect"
import { Workers } from "../workers/Workers.ts"
import { Blocked } from "./Branches.ts"
import { screen } from "./examine.ts"
import { takeTargetIn, withFixes } from "./handBack.ts"
import type { PullRequestOptions, SyncOptions } from "./Merging.ts"
import {
  blockedBy,
  conflictIn,
  lockWorktree,
  type Outcome,
  prepare,
  requireTarget,
  resultOf,
  settle,
  type Source,
  unresolvedIn,
} from "./source.ts"

/** What is done with a worker's branch, short of moving its target. */

const syncOnce = Effect.fnUntraced(function* (source: Source, options: SyncOptions, hadConflicts: boolean) {
  const { name, branch, target, worktree } = source
  const work = yield* settle(source, options)
  if (work.unresolved.length > 0) return unresolvedIn(source, work.unresolved)
  if (!work.hasWorktree)
    return yield* new Blocked({
      message: `${name}'s worktree is gone.`,
      advice: [advise("resume", source, { to: "make it again" })],
    })
  const onto = yield* requireTarget(source)
  // Another branch than its target is merged in as it is, and so becomes part of the work.
  const conflicts =
    target.into === (worktree.target ?? target.into)
      ? yield* takeTargetIn(source, work, false)
      : yield* branch.takeIn(onto, {
          message: `Merge branch '${target.into}' into ${work.branch}`,
          leaveConflicts: false,
        })
  if (conflicts.length > 0) return conflictIn(name, target, conflicts)
  const { tip = work.tip } = yield* branch.read
  const marked = hadConflicts ? yield* branch.markersIn(tip, onto) : []
  if (marked.length > 0) return unresolvedIn(source, marked)
  return { status: hadConflicts || tip !== work.tip ? "merged" : "nothing", commit: tip } satisfies Outcome
})

export const sync = Effect.fnUntraced(function* (refs: ReadonlyArray<string>, options: SyncOptions = {}) {
  const syncOne = Effect.fnUntraced(function* (source: Source) {
    yield* lockWorktree(source)
    let hadConflicts = (yield* source.branch.read).unfinished === "merge"
    const outcome = yield* withFixes(source, options, (commit) =>
      Effect.tap(syncOnce(source, { ...options, commit }, hadConflicts), ({ status }: Outcome) => {
        hadConflicts ||= status === "conflict"
      }),
    ).pipe(Effect.catchTag("Blocked", (error) => Effect.succeed(blockedBy(error))))
    return resultOf(source, outcome)
  }, Effect.scoped)
  return yield* Effect.forEach(yield* Effect.forEach(refs, (ref) => prepare(ref, options)), syncOne)
})

/** Where there is no result to give, what blocks the work is an error. */
export const refuse = Effect.fnUntraced(function* ({ id }: Source, { message, advice }: Notice) {
  return yield* new WorkerStateError({ worker: yield* (yield* Workers).get(id), message, advice })
})

export const settleWhole = Effect.fnUntraced(function* (source: Source, options: PullRequestOptions) {
  yield* lockWorktree(source)
  const work = yield* settle(source, options)
  return work.unresolved.length === 0
    ? work
    : yield* new Blocked({ message: unresolvedIn(source, work.unresolved).reason ?? "" })
})

export const commit = Effect.fnUntraced(function* (ref: string) {
  const source = yield* prepare(ref, {})
  return yield* Effect.gen(function* () {
    const work = yield* settleWhole(source, { commit: true })
    const outcome = yield* screen(source, work, {})
    return outcome.status === "nothing" && !("commit" in outcome) ? null : work.tip
  }).pipe(Effect.catchTag("Blocked", (error) => refuse(source, error)))
}, Effect.scoped)
