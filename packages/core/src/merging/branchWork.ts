import { advise, InvalidInputError, type Notice, WorkerStateError } from "@muster/contracts"
import { Effect } from "effect"
import { Workers } from "../workers/Workers.ts"
import { firstFree } from "../worktrees/naming.ts"
import { Blocked } from "./Branches.ts"
import { screen } from "./examine.ts"
import { takeTargetIn, withFixes } from "./handBack.ts"
import type { PullRequestOptions, SyncOptions } from "./Merging.ts"
import { lineageOf, trialOf } from "./own.ts"
import { amendReceipt, readReceipt } from "./receipts.ts"
import {
  blockedBy,
  conflictIn,
  lockWorktree,
  type Outcome,
  prepare,
  refuseSecrets,
  requireTarget,
  resultOf,
  settle,
  type SettledWork,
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
const refuse = Effect.fnUntraced(function* ({ id }: Source, { message, advice }: Notice) {
  return yield* new WorkerStateError({ worker: yield* (yield* Workers).get(id), message, advice })
})

const settleWhole = Effect.fnUntraced(function* (source: Source, options: PullRequestOptions) {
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

/** Pushes the worker's own change to a branch of the remote that is its own or nobody's. Gives that branch. */
const publish = Effect.fnUntraced(function* (source: Source, work: SettledWork, options: PullRequestOptions) {
  const { name, branch, target } = source
  const { repo } = branch
  const [onto, receipt] = [yield* requireTarget(source), yield* readReceipt(source.id)]
  const lineage = yield* lineageOf({ ...source, receipt }, work.branch, work.tip, target.into)
  const { own, since, isEmpty } = yield* trialOf(repo, lineage, onto)
  if (isEmpty)
    return yield* new InvalidInputError({ message: `${name} has no commits that the remote's ${target.into} lacks.` })
  if (!options.allowSecrets) yield* refuseSecrets(source, work.tip, [since])
  const messages = { merge: source.message, squash: source.message }
  const plan = { onto, since, tip: own.tip, strategy: "rebase", messages } as const
  const commit = since === onto ? work.tip : yield* Effect.flatMap(repo.scratch(onto), ({ build }) => build(plan))
  if (typeof commit !== "string")
    return yield* new Blocked({ message: conflictIn(name, target, commit.conflicts).reason ?? "" })

  const { tips, named } = yield* branch.remoteBranches(target.into)
  const ours = [...lineage.made, ...(receipt?.pushed?.commits ?? [])]
  const isOwn = named === work.branch || ours.includes(tips.get(work.branch) ?? "")
  const head = receipt?.pushed?.branch ?? (isOwn ? work.branch : firstFree(work.branch, [...tips.keys()]))
  const from = tips.get(head)
  if (from !== undefined && !ours.includes(from) && !(yield* repo.contains(commit, from)))
    return yield* new Blocked({
      message: `The remote's ${head} has commits that ${name} lacks. Pull them into ${source.worktree.path}.`,
    })
  yield* amendReceipt(source, {
    tip: work.tip,
    pushed: { branch: head, commits: [...(receipt?.pushed?.commits ?? []), commit] },
  })
  yield* branch.push(target.into, head, from, commit)
  return { head, range: `${onto}..${commit}` }
}, Effect.scoped)

export const pullRequest = Effect.fnUntraced(function* (ref: string, options: PullRequestOptions = {}) {
  const source = yield* prepare(ref, { into: options.into, push: true })
  const { head, range } = yield* Effect.flatMap(settleWhole(source, options), (work) =>
    publish(source, work, options),
  ).pipe(Effect.catchTag("Blocked", (error) => refuse(source, error)))
  const title = source.message.split("\n")[0] ?? ""
  return yield* source.branch.pullRequest({
    branch: head,
    into: source.target.into,
    title,
    range,
    draft: options.draft ?? false,
  })
}, Effect.scoped)
