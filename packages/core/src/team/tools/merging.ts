import type { MergeResult } from "@muster/contracts"
import type { MergeWorkersInput, SyncWorkersInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { Merging } from "../../merging/Merging.ts"
import { withHint } from "./advice.ts"
import { requireMerging } from "./permissions.ts"

/** A coordinator's context is dear, and a passing check has nothing to tell it. */
const OUTPUT_SHOWN = 6000

const report = (merges: ReadonlyArray<MergeResult>): { readonly merges: ReadonlyArray<MergeResult> } => ({
  merges: merges.map((one) => ({
    ...withHint(one),
    output: one.status === "check-failed" ? (one.output?.slice(-OUTPUT_SHOWN) ?? null) : null,
  })),
})

/** The check is the user's own, from the settings: a coordinator can neither name one nor leave it out. */
export const mergeTeam = Effect.fnUntraced(function* (input: typeof MergeWorkersInput.Type) {
  yield* requireMerging
  const { session_ids, into, strategy, commit, fix, keep, push } = input
  return report(yield* (yield* Merging).merge(session_ids, { into, strategy, commit, fix, keep, push }))
})

/** The tool `sync_workers`. */
export const syncTeam = Effect.fnUntraced(function* ({ session_ids, ...options }: typeof SyncWorkersInput.Type) {
  return report(yield* (yield* Merging).sync(session_ids, options))
})
