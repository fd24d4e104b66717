import { Effect } from "effect"
import { remark } from "./run.ts"

/** Says on stderr what a listing of history had to leave out. */
export const remarkOnGaps = ({ skipped, truncated }: { skipped: number; truncated: boolean }): Effect.Effect<void> =>
  Effect.forEach(
    [
      ...(skipped > 0 ? [`Left out ${skipped} of the agents' files or folders, which can't be read.`] : []),
      ...(truncated ? ["Only each agent's newest 100,000 sessions were looked at."] : []),
    ],
    remark,
    { discard: true },
  )
