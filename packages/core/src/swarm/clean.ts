import type { SwarmCleanup } from "@muster/contracts"
import { Clock, Duration, Effect } from "effect"
import { removePrivate } from "../system/privateFiles.ts"
import type { SwarmError, SwarmServices } from "./needs.ts"
import { ownRuns, summarize } from "./run/listing.ts"
import type { Run } from "./run/Run.ts"
import { takeOver, windUp } from "./run/tenure.ts"
import { leaveWorktrees } from "./run/worktrees.ts"

export interface CleanOptions {
  /** Also delete the runs that ended more than so many days ago. They can't be restored after that. */
  readonly days?: number
}

/** The worktrees that stay, and whether the run's folder went. */
const cleanRun = Effect.fnUntraced(function* (run: Run, isOld: boolean) {
  yield* takeOver(run)
  const kept = yield* run.endedAt === null ? windUp(run.folder) : leaveWorktrees(run)
  const removed = isOld && kept.length === 0
  if (removed) yield* removePrivate(run.folder)
  return { kept, removed }
}, Effect.scoped)

/** Ends what killed runs left, and removes worktrees that hold no work. Running swarms and the gem's are left alone. */
export const cleanSwarms: (options?: CleanOptions) => Effect.Effect<SwarmCleanup, SwarmError, SwarmServices> =
  Effect.fn("cleanSwarms")(function* ({ days = Infinity }: CleanOptions = {}) {
    const limit = (yield* Clock.currentTimeMillis) - Duration.toMillis(Duration.days(days))
    const [tidied, removed]: [Array<string>, Array<string>] = [[], []]
    const kept: Array<SwarmCleanup["kept"][number]> = []
    for (const run of yield* ownRuns) {
      const { id, state, endedAt } = yield* summarize(run)
      const isOld = endedAt !== null && Date.parse(endedAt) <= limit
      if (state === "running" || (state === "ended" && !isOld && run.worktrees.length === 0)) continue
      const result = yield* cleanRun(run, isOld)
      if (state === "stopped") tidied.push(id)
      if (result.removed) removed.push(id)
      kept.push(...result.kept.map((reason) => ({ id, reason })))
    }
    return { tidied, removed, kept }
  })
