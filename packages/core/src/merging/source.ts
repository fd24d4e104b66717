import {
  advise,
  InvalidInputError,
  type MergeResult,
  type Notice,
  type Worker,
  type WorkerId,
  WorkerStateError,
} from "@muster/contracts"
import { Effect } from "effect"
import { Gatekeeper } from "../gate/Gatekeeper.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { someOf } from "../someOf.ts"
import { readPurpose } from "../workers/store/purpose.ts"
import { worktreeOf } from "../workers/view.ts"
import { Workers } from "../workers/Workers.ts"
import type { BasedWorktree } from "../worktrees/Worktrees.ts"
import { Blocked, type Branch, Branches, type Report, type Target, type Work } from "./Branches.ts"
import type { MergeOptions } from "./Merging.ts"
import { readReceipt, type Terms, terms, withdrawals } from "./receipts.ts"

/** A worker whose branch is to be merged, synced or pushed: what all of those check, and how they begin. */
export interface Source {
  readonly id: WorkerId
  readonly name: string
  /** Of the commits that muster makes of its work. */
  readonly message: string
  readonly worktree: BasedWorktree
  readonly terms: Terms | undefined
  /** As `withdrawals` had it when this began. */
  readonly withdrawals: number | undefined
  readonly branch: Branch
  readonly target: Target
  readonly report: Report
}

export type Outcome = Pick<MergeResult, "status"> & Partial<Omit<MergeResult, "worker" | "into">>

const SUBJECT_LENGTH = 72

/** A line, cut at a word to the length that git's tools show. */
export const subjectOf = (line: string): string => {
  const letters = [...line]
  if (letters.length <= SUBJECT_LENGTH) return line
  return `${letters
    .slice(0, SUBJECT_LENGTH - 1)
    .join("")
    .replace(/\s+\S*$/, "")}…`
}

const ANOTHER_TARGET = [{ options: { into: "BRANCH" }, to: "name the target" }]

const withoutTarget = (message: string): InvalidInputError => new InvalidInputError({ message, advice: ANOTHER_TARGET })

export const requireTarget = Effect.fnUntraced(function* (
  { branch, target, worktree }: Source,
  fetch: boolean = false,
) {
  const where = target.push ? `The remote of ${worktree.repo}` : worktree.repo
  return (
    target.at ??
    (yield* branch.repo.tipOf(target, { fetch })) ??
    (yield* withoutTarget(`${where} has no branch "${target.into}".`))
  )
})

type SourceOptions = MergeOptions & Pick<Target, "remote">

export const sourceOf = Effect.fnUntraced(function* (ref: string, options: SourceOptions) {
  const record = yield* (yield* SessionRegistry).resolve(ref)
  const { session_id: id, name, spawn_key } = record
  const worktree = worktreeOf(record)
  if (worktree === null) {
    const message = `${name} has no worktree: it works directly in ${record.project_path}, on no branch of its own.`
    return yield* new WorkerStateError({ worker: yield* (yield* Workers).get(id), message })
  }
  const branch = yield* (yield* Branches).open(worktree)
  const into = options.into ?? worktree.target ?? (yield* branch.repo.defaultTarget)
  if (into === undefined) return yield* withoutTarget(`${name} has no target, as no branch was checked out.`)
  const set = spawn_key === undefined ? undefined : yield* terms.read(spawn_key)
  const purpose = (yield* readPurpose(id)) ?? record.coordinator_annotation?.trim().split("\n")[0] ?? `Work of ${name}`
  const source: Source = {
    id,
    name,
    message: set?.message ?? subjectOf(purpose),
    worktree,
    terms: set,
    withdrawals: yield* withdrawals.read(id),
    branch,
    target: { into, push: options.push ?? false, ...(options.remote && { remote: options.remote }) },
    report: (step, text) => options.onProgress?.({ worker: name, step, text }) ?? Effect.void,
  }
  return source
})

/** Checks the input, and fetches a remote's target. */
export const prepare = Effect.fnUntraced(function* (ref: string, options: SourceOptions) {
  return yield* Effect.tap(sourceOf(ref, options), (source) => requireTarget(source, true))
})

export const lockWorktree = (
  source: Source,
  onWait: Effect.Effect<unknown> = Effect.void,
): ReturnType<Branch["lock"]> =>
  source.branch.lock(Effect.zipRight(onWait, source.report("waiting", `Waiting for another merge of ${source.name}.`)))

/** Why the worker may be in the middle of a change. */
export const whyNotAtRest = (worker: Worker): Notice | undefined => {
  const { name, state, queued } = worker
  const until = (action: string, message: string): Notice => ({ message, advice: [advise(action, worker)] })
  if (state === "waiting") return until("status", `${name} needs a person.`)
  if (state === "unknown") return until("close", `muster can't tell whether ${name} is at work.`)
  if (state === "busy" || state === "starting") return until("wait", `${name} is ${state}.`)
  return queued.length === 0
    ? undefined
    : until(state === "stopped" ? "resume" : "wait", `${name} has messages queued.`)
}

/** Fails with the finding if a commit from `except` up to `tip` has a secret that the target doesn't show already. */
export const refuseSecrets = Effect.fnUntraced(function* (source: Source, tip: string, except: ReadonlyArray<string>) {
  const { repo, copied } = source.branch
  const onto = yield* requireTarget(source)
  // A squash would be committed under this message.
  const message = { path: "(commit message)", text: source.message }
  const additions = Effect.map(repo.additions(tip, except), (all) => [...all, message])
  const found = yield* (yield* Gatekeeper).secretsIn({
    ...(yield* Effect.all({ additions, copied }, { concurrency: 2 })),
    isPublic: (text) => repo.mentions(onto, text),
  })
  if (found === undefined) return
  const what = `${source.name}'s work has a secret, in ${someOf(found.paths)}. ${found.detail ?? ""}`.trimEnd()
  return yield* new Blocked({
    message: what,
    advice: [{ options: { allowSecrets: true }, to: "go on if it is none" }],
    because: "secret",
    held: found,
  })
})

export interface SettledWork extends Pick<Work, "hasWorktree" | "unresolved"> {
  readonly branch: string
  readonly tip: string
}

/** The work of a worker at rest. All of it is committed, unless conflicts are `unresolved`. */
export const settle = Effect.fnUntraced(function* (
  source: Source,
  options: Pick<MergeOptions, "commit" | "allowSecrets">,
) {
  const { name, worktree } = source
  const worker = yield* (yield* Workers).get(source.id)
  const unrest = whyNotAtRest(worker)
  if (unrest !== undefined) return yield* new Blocked({ ...unrest, because: "withdrawn" })
  const inWorktree = (message: string): Blocked => new Blocked({ message, because: "worktree" })
  if (worker.enteredWorktree !== undefined)
    return yield* inWorktree(
      `${name} has moved into ${worker.enteredWorktree}, a worktree of its own. Have it leave that and bring its work to ${worktree.branch}.`,
    )
  const receipt = yield* readReceipt(source.id)
  if (worker.state === "closed" && receipt?.merge && (receipt.isRetiring || receipt.removedAt === worker.stateSince))
    return { branch: worktree.branch, tip: receipt.merge.tip, hasWorktree: false, unresolved: [] } satisfies SettledWork
  let work = yield* source.branch.read
  if (work.unfinished !== undefined && work.unfinished !== "merge")
    return yield* inWorktree(`${name} has an unfinished ${work.unfinished} in ${worktree.path}.`)
  const { branch } = work
  if (branch === undefined)
    return yield* inWorktree(
      worktree.sandbox
        ? `${name} has left ${worktree.branch}. Switch back to that in ${worktree.path}, and merge into it what was committed since.`
        : `${name} is on no branch. Run \`git switch -c NAME\` in ${worktree.path}.`,
    )
  if (branch === source.target.into)
    return yield* new Blocked({ message: `${name} is on ${branch} itself.`, advice: ANOTHER_TARGET })
  if (work.unresolved.length === 0 && (work.uncommitted.length > 0 || work.unfinished !== undefined)) {
    const what = work.unfinished === undefined ? someOf(work.uncommitted) : "an unfinished merge"
    if (!options.commit)
      return yield* new Blocked({
        message: `${name} has uncommitted work (${what}).`,
        advice: [{ options: { commit: true }, to: "commit it" }],
      })
    if (!options.allowSecrets) {
      const { id, parents } = yield* source.branch.snapshot(source.message)
      yield* refuseSecrets(source, id, parents)
    }
    yield* source.branch.commit(source.message)
    work = yield* source.branch.read
    if (work.uncommitted.length > 0)
      return yield* inWorktree(
        `A commit left work of ${name} out (${someOf(work.uncommitted)}). Commit it in ${worktree.path}.`,
      )
  }
  const tip = work.tip ?? receipt?.merge?.tip
  if (tip === undefined) return yield* new Blocked({ message: `${name}'s worktree and branch are both gone.` })
  const settled: SettledWork = { ...work, branch, tip }
  return settled
})

export const unresolvedIn = ({ name, worktree }: Source, conflicts: ReadonlyArray<string>): Outcome => ({
  status: "conflict",
  conflicts,
  reason: `${name} has unresolved conflicts in ${worktree.path}: ${someOf(conflicts)}.`,
})

export const conflictIn = (name: string, { into }: Target, conflicts: ReadonlyArray<string>): Outcome => ({
  status: "conflict",
  conflicts,
  reason: `${name} conflicts with ${into} in ${someOf(conflicts)}.`,
})

export const blockedBy = ({ message, advice, because }: Notice & Pick<Blocked, "because">): Outcome => ({
  status: "blocked",
  reason: message,
  ...(advice && { advice }),
  ...(because && { because }),
})

export const resultOf = ({ name, target }: Source, outcome: Outcome): MergeResult => ({
  worker: name,
  into: target.into,
  commit: null,
  base: null,
  conflicts: [],
  output: null,
  reason: null,
  ...outcome,
})
