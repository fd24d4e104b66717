import type { Reply, WorkerState } from "@muster/contracts"
import type { TeamError } from "@muster/contracts/team/errors"
import type { WaitIdleWorkersInput, WorkersInput } from "@muster/contracts/team/inputs"
import { Duration, Effect } from "effect"
import { hasEnded } from "../../registry/states.ts"
import { hasFinished } from "../../workers/view.ts"
import { type LookupError, Workers } from "../../workers/Workers.ts"
import { byRef, findAll, type Named, refsWhere } from "./lookup.ts"
import { isDone, type WaitingForView, waitingForView } from "./views.ts"

/** What every wait adds to claude-team's keys. */
export interface WaitOutcome {
  readonly replies: Readonly<Record<string, Reply>>
  /** The dialogs that ended the wait early. */
  readonly waiting_for: Readonly<Record<string, WaitingForView>>
  /** Stopped or closed: these will not finish. */
  readonly stopped_session_ids: ReadonlyArray<string>
}

export const waitOutcome = (seen: ReadonlyArray<Named & { readonly reply?: Reply }>): WaitOutcome => ({
  replies: byRef(seen, ({ reply }) => reply),
  waiting_for: byRef(seen, ({ worker }) => waitingForView(worker.waitingFor)),
  stopped_session_ids: refsWhere(seen, hasEnded),
})

export interface IdleCheck {
  readonly session_ids: ReadonlyArray<string>
  readonly idle: Readonly<Record<string, boolean>>
  readonly all_idle: boolean
  readonly idle_count: number
  readonly busy_count: number
  readonly state: Readonly<Record<string, WorkerState>>
  readonly waiting_for: Readonly<Record<string, WaitingForView>>
}

/** The tool `check_idle_workers`. */
export const checkIdle = ({
  session_ids,
}: typeof WorkersInput.Type): Effect.Effect<IdleCheck, TeamError | LookupError, Workers> =>
  Effect.map(findAll(session_ids), (named) => {
    const idle_count = refsWhere(named, hasFinished).length
    return {
      session_ids,
      idle: byRef(named, ({ worker }) => hasFinished(worker)),
      all_idle: idle_count === named.length,
      idle_count,
      busy_count: named.length - idle_count,
      state: byRef(named, ({ worker }) => worker.state),
      waiting_for: waitOutcome(named).waiting_for,
    }
  })

export interface IdleWait extends WaitOutcome {
  readonly session_ids: ReadonlyArray<string>
  readonly idle_session_ids: ReadonlyArray<string>
  readonly all_idle: boolean
  /** All that have not finished, the stopped ones included. */
  readonly waiting_on: ReadonlyArray<string>
  readonly mode: "all" | "any"
  readonly waited_seconds: number
  readonly timed_out: boolean
}

/** Ends early when a worker needs a person. A stopped or closed worker is never among the idle. */
export const waitIdle = ({
  session_ids,
  mode,
  timeout,
}: typeof WaitIdleWorkersInput.Type): Effect.Effect<IdleWait, TeamError | LookupError, Workers> =>
  Effect.gen(function* () {
    const named = yield* findAll(session_ids)
    // One that stopped earlier must not end each wait for any of the others.
    const ids = named.filter(({ worker }) => !hasEnded(worker)).map(({ worker }) => worker.id)
    const [waited, result] = yield* Effect.timed(
      (yield* Workers).wait(ids, { any: mode === "any", timeout: Duration.seconds(timeout) }),
    )
    const ended = named.filter(({ worker }) => hasEnded(worker)).map(({ worker }) => worker.id)
    const replies = { ...(yield* (yield* Workers).wait(ended)).replies, ...result.replies }
    const seen = named.flatMap(({ ref, worker: before }) => {
      const worker = hasEnded(before) ? before : result.workers.find(({ id }) => id === before.id)
      return worker === undefined
        ? []
        : [{ ref, worker, reply: isDone(worker) || worker.cutOff ? replies[worker.id] : undefined }]
    })
    const idle_session_ids = refsWhere(seen, isDone)
    const waiting_on = named.map(({ ref }) => ref).filter((ref) => !idle_session_ids.includes(ref))
    return {
      session_ids,
      idle_session_ids,
      all_idle: waiting_on.length === 0,
      waiting_on,
      mode,
      waited_seconds: Math.round(Duration.toMillis(waited)) / 1000,
      timed_out: result.timedOut,
      ...waitOutcome(seen),
    }
  })
