import type { MergeResult } from "@muster/contracts"
import { MergeWorkersInput, SyncWorkersInput } from "@muster/contracts/team/inputs"
import { Merging } from "../../merging/Merging.ts"
import { withHint } from "./advice.ts"
import { requireMerging } from "./permissions.ts"
import { teamTool } from "./tool.ts"

/** A coordinator's context is dear, and a passing check has nothing to tell it. */
const OUTPUT_SHOWN = 6000

const report = (merges: ReadonlyArray<MergeResult>): { readonly merges: ReadonlyArray<MergeResult> } => ({
  merges: merges.map((one) => ({
    ...withHint(one),
    output: one.status === "check-failed" ? (one.output?.slice(-OUTPUT_SHOWN) ?? null) : null,
  })),
})

/** The check is the user's own, from the settings: a coordinator can neither name one nor leave it out. */
export const mergeWorkers = teamTool({
  name: "merge_workers",
  description:
    "Merge workers' branches into their target, run the user's check on the result, and close them. After a " +
    "conflict or a failed check nothing has changed. Refused unless the user has turned on mcp.allow_merge.",
  effect: "destroy",
  progress: "Merging",
  input: MergeWorkersInput,
  *handle({ session_ids, ...options }) {
    yield* requireMerging
    return report(yield* (yield* Merging).merge(session_ids, options))
  },
})

export const syncWorkers = teamTool({
  name: "sync_workers",
  description: "Bring the target branch's new commits into idle workers' branches.",
  effect: "write",
  progress: "Syncing",
  input: SyncWorkersInput,
  *handle({ session_ids, ...options }) {
    return report(yield* (yield* Merging).sync(session_ids, options))
  },
})
