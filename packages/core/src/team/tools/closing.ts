import type { CloseResult } from "@muster/contracts"
import { CloseWorkersInput, NoArguments } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { Workers } from "../../workers/Workers.ts"
import { failureView } from "./failures.ts"
import { byRef, findAll } from "./lookup.ts"
import { teamTool } from "./tool.ts"

const closeView = ({ worktree, warnings }: CloseResult): Readonly<Record<string, unknown>> => {
  const kept = worktree?.removed === false ? [`Kept ${worktree.path}: ${worktree.keptBecause.join(", ")}`] : []
  const warning = [...kept, ...warnings].join("\n")
  return {
    success: true,
    worktree_cleaned: worktree?.removed === true && !worktree.wasGone,
    ...(worktree !== null && { branch: worktree.branch }),
    ...(warning !== "" && { warning }),
  }
}

/** Closes nobody if a name is unknown. */
export const closeWorkers = teamTool({
  name: "close_workers",
  description:
    "End workers and remove their worktrees. Branches stay, and so does a worktree with uncommitted work. " +
    "A busy worker needs force.",
  effect: "destroy",
  input: CloseWorkersInput,
  *handle({ session_ids, force, discard }) {
    const workers = yield* Workers
    const closed = yield* Effect.forEach(
      yield* findAll(session_ids),
      (one) =>
        workers.close(one.worker.id, { force, discard }).pipe(
          Effect.match({
            onSuccess: closeView,
            onFailure: (error) => ({ success: false, ...failureView(error) }),
          }),
          Effect.map((view) => ({ ...one, view })),
        ),
      { concurrency: "unbounded" },
    )
    const success_count = closed.filter(({ view }) => view.success).length
    const results = byRef(closed, ({ view }) => view)
    return { session_ids, results, success_count, failure_count: closed.length - success_count }
  },
})

/** Closes every stopped worker. One with undelivered messages is refused, and uncommitted work stays. */
export const pruneRecoveredWorkers = teamTool({
  name: "prune_recovered_workers",
  description: "Close every stopped worker: those whose process is gone, as after a crash or a reboot.",
  effect: "destroy",
  input: NoArguments,
  *handle() {
    const workers = yield* Workers
    const stopped = (yield* workers.list()).filter(({ state }) => state === "stopped")
    const [errors, closed] = yield* Effect.partition(stopped, ({ id }) => workers.close(id))
    return {
      pruned: closed.length,
      emitted_closed: closed.length,
      session_ids: closed.map(({ worker }) => worker.id),
      errors: errors.map(({ message }) => message),
    }
  },
})
