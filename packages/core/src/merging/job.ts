import { InvalidInputError, type MergeResult, type Worker, type WorkerId, WorkerStateError } from "@muster/contracts"
import { Data, Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { someOf } from "../someOf.ts"
import { commandFor } from "../workers/refusals.ts"
import { readPurpose } from "../workers/store/purpose.ts"
import { worktreeOf } from "../workers/view.ts"
import { Workers } from "../workers/Workers.ts"
import type { BasedWorktree } from "../worktrees/Worktrees.ts"
import { type Branch, Branches, type Report, type Target, type Work } from "./Branches.ts"
import type { MergeOptions } from "./Merging.ts"
import { readReceipt, type Receipt } from "./receipts.ts"

/** One worker's merge, sync or pull request: what all of them check, and how they begin. */
export interface Job {
  readonly id: WorkerId
  readonly name: string
  /** What the worker's commits are called. */
  readonly subject: string
  readonly worktree: BasedWorktree
  readonly branch: Branch
  readonly target: Target
  readonly report: Report
}

export type Outcome = Pick<MergeResult, "status"> & Partial<Omit<MergeResult, "worker" | "into">>

/** Ends a job with the status `blocked`. */
export class Blocked extends Data.TaggedError("Blocked")<{ readonly message: string }> {}

const SUBJECT_LENGTH = 72

const subjectOf = (purpose: string): string => {
  const letters = [...purpose]
  if (letters.length <= SUBJECT_LENGTH) return purpose
  return `${letters
    .slice(0, SUBJECT_LENGTH - 1)
    .join("")
    .replace(/\s+\S*$/, "")}…`
}

const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

/** Checks the input, and changes nothing. */
export const prepare = Effect.fnUntraced(function* (ref: string, options: MergeOptions) {
  const record = yield* (yield* SessionRegistry).resolve(ref)
  const { session_id: id, name } = record
  const worktree = worktreeOf(record)
  if (worktree === null) {
    const message = `${name} has no worktree: it works directly in ${record.project_path}, on no branch of its own.`
    return yield* new WorkerStateError({ worker: yield* (yield* Workers).get(id), message })
  }
  const branch = yield* (yield* Branches).open(worktree)
  const into = options.into ?? worktree.target ?? (yield* branch.defaultTarget)
  if (into === undefined)
    return yield* invalid(`${name} has no target, as no branch was checked out. Name one with --into.`)
  const target = { into, push: options.push ?? false }
  const job: Job = {
    id,
    name,
    subject: subjectOf(
      (yield* readPurpose(id)) ?? record.coordinator_annotation?.trim().split("\n")[0] ?? `Work of ${name}`,
    ),
    worktree,
    branch,
    target,
    report: (step, text) => options.onProgress?.({ worker: name, step, text }) ?? Effect.void,
  }
  return job
})

export const requireTarget = Effect.fnUntraced(function* ({ branch, target, worktree }: Job) {
  const where = target.push ? `The remote of ${worktree.repo}` : worktree.repo
  return (
    (yield* branch.tipOf(target, { fetch: true })) ??
    (yield* invalid(`${where} has no branch "${target.into}". Name the target with --into.`))
  )
})

/** Why the worker may be in the middle of a change. */
export const whyNotAtRest = (worker: Worker): string | undefined => {
  const { name, state, queued } = worker
  if (state === "waiting") return `${name} needs a person. Run ${commandFor("status", worker)}.`
  if (state === "unknown") return `muster can't tell whether ${name} is at work. Close it first.`
  if (state === "busy" || state === "starting") return `${name} is ${state}. Run ${commandFor("wait", worker)} first.`
  if (queued.length === 0) return undefined
  return `${name} has messages queued. Run ${commandFor(state === "stopped" ? "resume" : "wait", worker)} first.`
}

export const hasNoCommits = (tip: string, { base }: BasedWorktree, receipt: Receipt | undefined): boolean =>
  tip === base || tip === receipt?.start

export interface SettledWork extends Pick<Work, "hasWorktree" | "unresolved"> {
  readonly branch: string
  readonly tip: string
}

/** The work of a worker at rest. All of it is committed, unless conflicts are `unresolved`. */
export const settle = Effect.fnUntraced(function* (job: Job, mayCommit: boolean) {
  const { name, worktree } = job
  const worker = yield* (yield* Workers).get(job.id)
  const unrest = whyNotAtRest(worker)
  if (unrest !== undefined) return yield* new Blocked({ message: unrest })
  if (worker.enteredWorktree !== undefined)
    return yield* new Blocked({
      message: `${name} has moved into ${worker.enteredWorktree}, a worktree of its own. Have it leave that and bring its work to ${worktree.branch}.`,
    })
  const receipt = yield* readReceipt(job.id)
  if (worker.state === "closed" && receipt?.merge && (receipt.isRetiring || receipt.removedAt === worker.stateSince))
    return { branch: worktree.branch, tip: receipt.merge.tip, hasWorktree: false, unresolved: [] } satisfies SettledWork
  let work = yield* job.branch.read
  if (work.unfinished !== undefined && work.unfinished !== "merge")
    return yield* new Blocked({ message: `${name} has an unfinished ${work.unfinished} in ${worktree.path}.` })
  const { branch } = work
  if (branch === undefined)
    return yield* new Blocked({ message: `${name} is on no branch. Run \`git switch -c NAME\` in ${worktree.path}.` })
  if (branch === job.target.into)
    return yield* new Blocked({ message: `${name} is on ${branch} itself. Name another target with --into.` })
  if (work.unresolved.length === 0 && (work.uncommitted.length > 0 || work.unfinished !== undefined)) {
    const what = work.unfinished === undefined ? someOf(work.uncommitted) : "an unfinished merge"
    if (!mayCommit)
      return yield* new Blocked({ message: `${name} has uncommitted work (${what}). Commit it, or add --commit.` })
    yield* job.branch.commit(job.subject)
    work = yield* job.branch.read
    if (work.uncommitted.length > 0)
      return yield* new Blocked({
        message: `A commit left work of ${name} out (${someOf(work.uncommitted)}). Commit it in ${worktree.path}.`,
      })
  }
  const tip = work.tip ?? receipt?.merge?.tip
  if (tip === undefined) return yield* new Blocked({ message: `${name}'s worktree and branch are both gone.` })
  const settled: SettledWork = { ...work, branch, tip }
  return settled
})

export const unresolvedIn = ({ name, worktree }: Job, conflicts: ReadonlyArray<string>): Outcome => ({
  status: "conflict",
  conflicts,
  reason: `${name} has unresolved conflicts in ${worktree.path}: ${someOf(conflicts)}.`,
})

export const conflictIn = ({ name, target }: Job, conflicts: ReadonlyArray<string>): Outcome => ({
  status: "conflict",
  conflicts,
  reason: `${name} conflicts with ${target.into} in ${someOf(conflicts)}.`,
})

export const syncMessage = ({ target }: Job, branch: string): string => `Merge branch '${target.into}' into ${branch}`

export const lockWorktree = (job: Job): ReturnType<Branch["lock"]> =>
  job.branch.lock("worktree", job.report("waiting", `Waiting for another merge of ${job.name}.`))

/** Checks every worker's input, then runs their jobs in turn. From there on, what goes wrong is one worker's result. */
export const runJobs = Effect.fnUntraced(function* <R>(
  refs: ReadonlyArray<string>,
  options: MergeOptions,
  run: (job: Job) => Effect.Effect<Outcome, { readonly message: string }, R>,
) {
  const jobs = yield* Effect.forEach(refs, (ref) => Effect.tap(prepare(ref, options), requireTarget))
  return yield* Effect.forEach(jobs, (job) =>
    Effect.scoped(Effect.zipRight(lockWorktree(job), run(job))).pipe(
      Effect.catchAll(({ message }) => Effect.succeed<Outcome>({ status: "blocked", reason: message })),
      Effect.map(({ status, commit = null, conflicts = [], output = null, reason = null }): MergeResult => ({
        worker: job.name,
        status,
        into: job.target.into,
        commit,
        conflicts,
        output,
        reason,
      })),
    ),
  )
})
