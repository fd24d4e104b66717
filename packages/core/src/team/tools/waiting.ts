import type { Reply } from "@muster/contracts"
import { WaitIdleWorkersInput, WorkersInput } from "@muster/contracts/team/inputs"
import { Duration, Effect } from "effect"
import { hasEnded } from "../../registry/states.ts"
import { hasFinished } from "../../workers/view.ts"
import { Workers } from "../../workers/Workers.ts"
import { byRef, findAll, type Named, refsWhere } from "./lookup.ts"
import { teamTool } from "./tool.ts"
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

export const checkIdleWorkers = teamTool({
  name: "check_idle_workers",
  description: "Tell at once which workers are idle. A stopped one counts as idle here: see `state`.",
  effect: "read",
  input: WorkersInput,
  *handle({ session_ids }) {
    const named = yield* findAll(session_ids)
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
  },
})

/** Ends early when a worker needs a person. A stopped or closed worker is never among the idle. */
export const waitIdleWorkers = teamTool({
  name: "wait_idle_workers",
  description:
    "Wait for workers to finish, and get their replies. Returns early when one needs a person (waiting_for). " +
    "Check each reply's outcome, and stopped_session_ids. After a time-out, call it again.",
  effect: "read",
  progress: "Waiting for workers",
  input: WaitIdleWorkersInput,
  *handle({ session_ids, mode, timeout }) {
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
      // All that have not finished, the stopped ones included.
      waiting_on,
      mode,
      waited_seconds: Math.round(Duration.toMillis(waited)) / 1000,
      timed_out: result.timedOut,
      ...waitOutcome(seen),
    }
  },
})
