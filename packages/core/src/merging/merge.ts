import { Clock, Deferred, Effect, Either } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Workers } from "../workers/Workers.ts"
import { Blocked } from "./Branches.ts"
import { screen } from "./examine.ts"
import { withFixes } from "./handBack.ts"
import { throughLine } from "./line/wait.ts"
import type { MergeOptions } from "./Merging.ts"
import { amendReceipt, readReceipt, terms, withdrawals } from "./receipts.ts"
import {
  blockedBy,
  lockWorktree,
  type Outcome,
  prepare,
  resultOf,
  settle,
  type SettledWork,
  type Source,
  unresolvedIn,
} from "./source.ts"
import { requireEarlier } from "./standing.ts"

/** How work waits in the line. */
interface Patience {
  /** Its age, in epoch milliseconds. */
  readonly since: number
  readonly wantsOutput: boolean
}

const land = Effect.fnUntraced(function* (
  source: Source,
  work: SettledWork,
  options: MergeOptions,
  patience: Patience,
  joined: Effect.Effect<unknown>,
) {
  const { target } = source
  const { tip } = work
  yield* requireEarlier(source)
  const fit = yield* screen(source, work, options)
  if (fit.status !== "fit") return fit
  const outcome = yield* throughLine(
    source,
    {
      ...patience,
      lineage: fit.lineage,
      checks: fit.checks,
      sandbox: source.worktree.sandbox === true,
      strategy: source.terms?.isSquashed ? "squash" : (options.strategy ?? "merge"),
      messages: { merge: `Merge branch '${work.branch}' into ${target.into}`, squash: source.message },
    },
    {
      joined,
      allow: Effect.fnUntraced(function* ({ commit, base }) {
        if ((yield* withdrawals.read(source.id)) !== source.withdrawals)
          return yield* new Blocked({ message: `${source.name}'s task was cancelled.`, because: "withdrawn" })
        yield* Effect.mapError(
          options.guard?.(commit, base) ?? Effect.void,
          ({ message }) => new Blocked({ message, because: "withdrawn" }),
        )
        yield* amendReceipt(source, {
          tip,
          merge: { ...target, tip, commit, base, key: options.key, isReported: false },
        })
      }),
    },
  )
  if (outcome.status !== "nothing") return outcome
  // The target has come to hold it: by the hand of a person, or of a driver that was killed before it could say so.
  const again = yield* screen(source, work, options)
  return again.status === "fit" ? blockedBy({ message: `${target.into} moved back and forth. Try again.` }) : again
})

/** Closes a merged worker, and removes its worktree and branch. It is blocked, with the reason, by whatever stays. */
export const retire = Effect.fnUntraced(function* (source: Source) {
  const { id, name, branch } = source
  const receipt = yield* readReceipt(id)
  const record = yield* (yield* SessionRegistry).resolve(id)
  if (receipt?.merge === undefined || receipt.removedAt === record.state_since) return
  const { tip } = receipt.merge
  // Files that are missing from a worktree which is half removed are no work.
  const work = receipt.isRetiring ? undefined : yield* branch.read
  if (work?.hasWorktree && (work.tip !== tip || work.uncommitted.length > 0))
    return yield* new Blocked({ message: `${name} has done more meanwhile, so it stays open.`, because: "withdrawn" })
  yield* amendReceipt(source, { isRetiring: true })
  yield* source.report("closing", `Closing ${name}.`)
  const close = Effect.gen(function* () {
    const { worker, worktree } = yield* Effect.catchTag(
      (yield* Workers).close(id),
      "WorkerStateError",
      () => new Blocked({ message: `${name} was given more to do meanwhile, so it stays open.`, because: "withdrawn" }),
    )
    if (worktree?.removed === false)
      return yield* new Blocked({ message: `${worktree.path} stays: ${worktree.keptBecause.join("; ")}.` })
    yield* branch.remove(worktree?.branch ?? source.worktree.branch, tip)
    if (record.spawn_key !== undefined) yield* terms.remove(record.spawn_key)
    return worker.stateSince
  })
  const closed = yield* Effect.either(close)
  yield* amendReceipt(source, { isRetiring: false, removedAt: Either.getOrUndefined(closed) })
  yield* closed
})

/** The target holds the work, so nothing that goes wrong from here on changes the status. */
const finish = Effect.fnUntraced(function* (
  source: Source,
  { tip }: SettledWork,
  outcome: Outcome,
  options: MergeOptions,
) {
  const { commit } = outcome
  if (!commit) return outcome
  const earlier = (yield* readReceipt(source.id))?.merge
  const key = outcome.status === "merged" ? options.key : earlier?.key
  const merge = { ...source.target, tip, commit, base: outcome.base ?? undefined, key }
  const [troubles] = yield* Effect.partition(
    [
      // Work that was merged by hand has no receipt yet, and its branch is about to go.
      amendReceipt(source, { tip, merge: { ...merge, isReported: outcome.status === "nothing" } }),
      options.keep ? Effect.void : retire(source),
      amendReceipt(source, { merge: { ...merge, isReported: true } }),
    ],
    (step) => step,
  )
  const reasons = new Set([outcome.reason ?? [], troubles.map(({ message }) => message)].flat())
  return { ...outcome, reason: [...reasons].join(" ") || null }
})

/**
 * Checks every worker's input. Then all join their lines, in order, before any is checked. A machine that fails one of
 * them fails the call, once the others have ended.
 */
export const merge = Effect.fnUntraced(function* (
  refs: ReadonlyArray<string>,
  options: MergeOptions = {},
  given?: Patience,
) {
  const sources = yield* Effect.forEach(refs, (ref) => prepare(ref, options))
  const joins = yield* Effect.forEach(sources, () => Deferred.make<void>())
  const { since, wantsOutput } = given ?? { since: yield* Clock.currentTimeMillis, wantsOutput: !!options.onProgress }
  const mergeOne = Effect.fnUntraced(function* (source: Source, at: number) {
    const [before, own, last] = [joins[at - 1], joins[at], joins.at(-1)]
    const letOn = own ? Deferred.succeed(own, undefined) : Effect.void
    const joined = Effect.zipRight(letOn, last ?? Effect.void)
    const attempt = Effect.fnUntraced(function* (commit: boolean) {
      const work = yield* settle(source, { ...options, commit })
      if (work.unresolved.length > 0) return unresolvedIn(source, work.unresolved)
      const outcome: Outcome = yield* land(source, work, options, { since: since + at / 1000, wantsOutput }, joined)
      yield* letOn
      return yield* finish(source, work, outcome, options)
    })
    yield* before ?? Effect.void
    const outcome = yield* lockWorktree(source, letOn).pipe(
      // A fix takes a turn of the agent's, which the others needn't wait for.
      Effect.zipRight(withFixes(source, options, (commit) => Effect.ensuring(attempt(commit), letOn), letOn)),
      Effect.scoped,
      Effect.ensuring(letOn),
      Effect.catchTag("Blocked", (error) => Effect.succeed(blockedBy(error))),
    )
    return resultOf(source, outcome)
  })
  const results = yield* Effect.forEach(sources, (source, at) => Effect.either(mergeOne(source, at)), {
    concurrency: "unbounded",
  })
  return yield* Effect.all(results)
})
