import { Effect, Either } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { isOpen } from "../registry/states.ts"
import { worktreeOf } from "../workers/view.ts"
import { Blocked, Branches, type Target } from "./Branches.ts"
import { lineageOf, type Range, rangeOn, trialOf } from "./own.ts"
import { readReceipt, terms } from "./receipts.ts"
import type { Source } from "./source.ts"

/** How a worker's work stands to its targets, whoever merged it, and even when the worker is gone. It changes nothing. */

export interface Standing {
  /** The first of the targets that holds its commits, or else the one that muster merged them into. */
  readonly landing?: Target & Range
  /** It has uncommitted work that came before any merge. */
  readonly isDirty: boolean
  /** It is closed, and known to have left no change at all. */
  readonly isEmpty: boolean
}

const UNKNOWN: Standing = { isDirty: false, isEmpty: false }

/** With no `targets`: its own, here and then as last fetched. */
export const standingOf = Effect.fnUntraced(function* (ref: string, targets?: ReadonlyArray<Target>) {
  // The log forgets closed workers, and their receipts stay.
  const found = yield* Effect.either((yield* SessionRegistry).resolve(ref))
  const record = Either.getOrUndefined(found)
  const receipt = yield* readReceipt(record?.session_id ?? ref)
  if (receipt === undefined) yield* found
  const worktree = record === undefined ? receipt?.worktree : worktreeOf(record)
  if (!worktree) return UNKNOWN
  const branch = yield* (yield* Branches).open(worktree)
  const { repo } = branch
  const isRetired = record === undefined ? receipt?.removedAt !== undefined : receipt?.removedAt === record.state_since
  const work = isRetired || receipt?.isRetiring ? undefined : yield* branch.read
  // The branch of a forgotten worker may have moved on with it, or be a later worker's by now.
  if (record === undefined && work?.tip !== undefined && work.tip !== receipt?.tip) return UNKNOWN
  const tip = work?.tip ?? receipt?.tip
  const into = targets?.[0]?.into ?? worktree.target ?? (yield* repo.defaultTarget)
  if (tip === undefined || into === undefined) return UNKNOWN

  const known = {
    worktree,
    branch,
    receipt,
    terms: record?.spawn_key ? yield* terms.read(record.spawn_key) : undefined,
  }
  const lineage = yield* lineageOf(known, work?.branch ?? worktree.branch, tip, into)
  const merge = receipt?.merge?.tip === tip ? receipt.merge : undefined
  const isDirty = work !== undefined && (work.uncommitted.length > 0 || work.unfinished !== undefined)
  const wanted = targets ?? [...(merge ? [merge] : []), ...[false, true].map((push) => ({ into, push }))]
  const ontos: Array<string> = []
  for (const target of [...wanted, ...(targets && merge ? [merge] : [])]) {
    const onto = yield* repo.tipOf(target)
    if (onto === undefined || ontos.includes(onto)) continue
    ontos.push(onto)
    const range = yield* rangeOn(known, lineage, onto)
    if (range === undefined) continue
    const landing = { into: target.into, push: target.push, ...range }
    return { landing, isDirty: isDirty && merge?.commit !== range.commit, isEmpty: false } satisfies Standing
  }
  const [onto] = ontos
  const isClosed = record === undefined || !isOpen(record)
  const isEmpty =
    isClosed &&
    work?.tip !== undefined &&
    !isDirty &&
    onto !== undefined &&
    (yield* trialOf(repo, lineage, onto)).isEmpty
  return { isDirty, isEmpty } satisfies Standing
})

/** Work that is stacked on other work never lands before it. */
export const requireEarlier = Effect.fnUntraced(function* ({ name, terms, target }: Source) {
  for (const earlier of terms?.after ?? []) {
    const { landing } = yield* Effect.catchTag(standingOf(earlier.worker, [target]), "WorkerNotFoundError", () =>
      Effect.succeed(UNKNOWN),
    )
    if (landing?.into !== target.into || landing.push !== target.push)
      return yield* new Blocked({ message: `${name} stands on the work of ${earlier.name}, which must land first.` })
  }
})
