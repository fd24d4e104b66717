import type { MergeProgress } from "@muster/contracts"
import { Effect } from "effect"
import type { Repo } from "../Branches.ts"
import { footingOf, ownChange } from "../own.ts"
import { blockedBy, conflictIn, type Outcome } from "../source.ts"
import { changeState, dismiss, type Entry, type Line, send, type Stacked, type State } from "./files.ts"

/** Builds waiting changes one on top of another. What is built is kept, so that hooks run once and commits stay the same. */

/** It is made only if something has to be built. */
type LazyScratch = ReturnType<Repo["scratch"]>

export interface Linked extends Stacked {
  readonly entry: Entry
}

/** As far as it is built. Changes that don't go on top of those before them are left out. */
export const chainOf = (
  { built }: State,
  onto: string,
  entries: ReadonlyArray<Entry>,
): { readonly links: ReadonlyArray<Linked>; readonly next: Entry | undefined } => {
  const links: Array<Linked> = []
  for (const entry of entries) {
    const link = built[`${entry.ticket} ${links.at(-1)?.commit ?? onto}`]
    // What it didn't go on has landed, so it has its turn, and learns why.
    if (link === undefined || (link === null && links.length === 0)) return { links, next: entry }
    if (link !== null) links.push({ ...link, entry })
  }
  return { links, next: undefined }
}

export const tell = Effect.fnUntraced(function* (
  folder: string,
  entries: ReadonlyArray<Entry>,
  step: MergeProgress["step"],
  text: string,
) {
  for (const { ticket, wantsOutput } of entries)
    if (wantsOutput || step !== "output") yield* send(folder, ticket, { kind: "progress", step, text })
})

/** Its commit on top of `base`, or why it has none. */
const buildOne = Effect.fnUntraced(
  function* ({ repo, target }: Line, scratch: LazyScratch, entry: Entry, onto: string, base: string) {
    const { name, lineage, strategy, messages } = entry
    const own = yield* ownChange(repo, lineage, onto)
    const since = yield* footingOf(repo, own, base)
    const { tree, conflicts } = yield* repo.trial(since, own.tip)
    if (conflicts.length > 0) return conflictIn(name, target, conflicts)
    if (tree === (yield* repo.treeOf(base))) return { status: "nothing" } satisfies Outcome
    const commit = yield* (yield* scratch).build({ onto: base, since, tip: own.tip, strategy, messages })
    if (typeof commit !== "string") return conflictIn(name, target, commit.conflicts)
    return { commit, base, tree: yield* repo.treeOf(commit) } satisfies Stacked
  },
  Effect.catchTag("Blocked", (error) => Effect.succeed(blockedBy(error))),
)

/** Builds the rest of a chain. False if a change has left the line over it, since it doesn't go on the target itself. */
export const extend = Effect.fnUntraced(function* (
  line: Line,
  scratch: LazyScratch,
  { state, onto }: { readonly state: State; readonly onto: string },
  entries: ReadonlyArray<Entry>,
) {
  const { folder, target } = line
  const built = { ...state.built }
  for (;;) {
    const { links, next } = chainOf({ ...state, built }, onto, entries)
    if (next === undefined) break
    const base = links.at(-1)?.commit ?? onto
    yield* tell(folder, [next], "building", `Merging ${next.name} into ${target.into}.`)
    const made: Stacked | Outcome = yield* buildOne(line, scratch, next, onto, base)
    // What it conflicts with may never land. It has its turn once that has, or has left.
    if (!("status" in made) || base !== onto) built[`${next.ticket} ${base}`] = "status" in made ? null : made
    else return yield* Effect.as(dismiss(folder, next.ticket, made), false)
  }
  yield* changeState(folder, (now) => ({ built: { ...now.built, ...built } }))
  return true
})
