import type { CloseResult } from "@muster/contracts"
import type { TeamError } from "@muster/contracts/team/errors"
import type { CloseWorkersInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { type SystemError, Workers } from "../../workers/Workers.ts"
import { type FailureView, failureView } from "./failures.ts"
import { byRef, findAll } from "./lookup.ts"

type CloseView =
  | { readonly success: true; readonly worktree_cleaned: boolean; readonly branch?: string; readonly warning?: string }
  | ({ readonly success: false } & FailureView)

export interface Closed {
  readonly session_ids: ReadonlyArray<string>
  readonly results: Readonly<Record<string, CloseView>>
  readonly success_count: number
  readonly failure_count: number
}

const closeView = ({ worktree, warnings }: CloseResult): CloseView => {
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
export const closeTeam = ({
  session_ids,
  force,
  discard,
}: typeof CloseWorkersInput.Type): Effect.Effect<Closed, TeamError | SystemError, Workers> =>
  Effect.gen(function* () {
    const workers = yield* Workers
    const closed = yield* Effect.forEach(
      yield* findAll(session_ids),
      (one) =>
        workers.close(one.worker.id, { force, discard }).pipe(
          Effect.match({
            onSuccess: closeView,
            onFailure: (error): CloseView => ({ success: false, ...failureView(error) }),
          }),
          Effect.map((view) => ({ ...one, view })),
        ),
      { concurrency: "unbounded" },
    )
    const success_count = closed.filter(({ view }) => view.success).length
    const results = byRef(closed, ({ view }) => view)
    return { session_ids, results, success_count, failure_count: closed.length - success_count }
  })

export interface Pruned {
  readonly pruned: number
  readonly emitted_closed: number
  readonly session_ids: ReadonlyArray<string>
  readonly errors: ReadonlyArray<string>
}

/** Closes every stopped worker. One with undelivered messages is refused, and uncommitted work stays. */
export const pruneStopped: Effect.Effect<Pruned, SystemError, Workers> = Effect.gen(function* () {
  const workers = yield* Workers
  const stopped = (yield* workers.list()).filter(({ state }) => state === "stopped")
  const [errors, closed] = yield* Effect.partition(stopped, ({ id }) => workers.close(id))
  return {
    pruned: closed.length,
    emitted_closed: closed.length,
    session_ids: closed.map(({ worker }) => worker.id),
    errors: errors.map(({ message }) => message),
  }
})
