import type {
  EventLogError,
  FileError,
  Reply,
  WaitingFor,
  WorkerEventType,
  WorkerRecord,
  WorkerState,
} from "@muster/contracts"
import { Effect, Struct } from "effect"
import { causeOf } from "../../agents/causes.ts"
import { lastReset } from "../../agents/limits.ts"
import { type EventDetails, SessionRegistry, type WorkerChange } from "../../registry/SessionRegistry.ts"
import { isoTime } from "../../time.ts"
import type { Folders } from "../needs.ts"
import { forgetOldest, KEPT_REPLIES, makeFolder, replies } from "./folder.ts"
import type { Trace, Turn } from "./turns.ts"

/** The most of an error that the log keeps. The reply has all of it. */
const ERROR_LENGTH = 500
/** The most of a request's input that the log keeps: a file to write can be any size. */
const INPUT_LENGTH = 16_000

const forLog = (request: WaitingFor): WaitingFor => {
  const json = JSON.stringify(request.input) ?? ""
  return json.length > INPUT_LENGTH ? { ...request, input: { truncated: json.slice(0, INPUT_LENGTH) } } : request
}

/** A failed turn has a cause and no other has, and it has a `limit` just if that is its cause. */
const withCause = ({ cause: given, limit, ...reply }: Reply): Reply => {
  if (reply.outcome !== "failed") return reply
  const cause = given ?? (limit ? "limit" : causeOf(reply)) ?? "other"
  return { ...reply, cause, ...(cause === "limit" && { limit: limit ?? { resetsAt: lastReset(reply.windows) } }) }
}

/** The changes that one reading of a worker has found, each building on the last. Nothing is logged until they are committed. */
export class Ledger {
  readonly changes: Array<WorkerChange> = []
  readonly replies: Array<readonly [turn: string, reply: Reply]> = []
  record: WorkerRecord

  constructor(
    readonly base: WorkerRecord,
    readonly now: number,
  ) {
    this.record = base
  }

  private add(type: WorkerEventType, patch: Partial<WorkerRecord>, details?: EventDetails): void {
    const entersState = patch.worker_state !== undefined && patch.worker_state !== this.record.worker_state
    this.record = { ...this.record, ...(entersState && { state_since: details?.at ?? isoTime(this.now) }), ...patch }
    this.changes.push({ type, record: this.record, details })
  }

  private get mended(): Partial<WorkerRecord> {
    const { cause, cut_off, limit, advice } = this.record
    return {
      ...(cause && { cause: null }),
      ...(cut_off && { cut_off: false }),
      ...(limit && { limit: null }),
      ...(advice?.[0] && { advice: [] }),
    }
  }

  /** Logs facts that differ from the record's. */
  learn(patch: Partial<WorkerRecord>): void {
    const differs = (key: keyof WorkerRecord): boolean =>
      patch[key] !== this.record[key] && JSON.stringify(patch[key]) !== JSON.stringify(this.record[key])
    if (Struct.keys(patch).some(differs)) this.add("worker_updated", patch)
  }

  startTurn(key: string, atMs: number, patch: Partial<WorkerRecord>): void {
    if (this.record.open_turn === key) return
    const at = isoTime(atMs)
    const busy = { worker_state: "busy", waiting_for: null, last_error: null, last_activity: at } as const
    this.add("worker_active", { ...busy, open_turn: key, ...this.mended, ...patch }, { at })
  }

  endTurn(key: string, atMs: number, given: Reply, patch: Partial<WorkerRecord>): void {
    const reply = withCause(given)
    const at = isoTime(atMs)
    const last_error = reply.outcome === "failed" ? reply.text.slice(0, ERROR_LENGTH) || "The turn failed." : null
    const idle = {
      worker_state: "idle",
      waiting_for: null,
      open_turn: null,
      last_turn: key,
      last_activity: at,
    } as const
    this.replies.push([key, reply])
    const { cause, limit, windows } = reply
    const trouble = {
      ...(cause && { cause }),
      ...(limit && { limit: { ...limit, at } }),
      ...(windows && { usage_windows: { seenAt: at, windows } }),
    }
    this.add("worker_idle", { ...idle, last_error, ...trouble, ...patch }, { at, outcome: reply.outcome })
  }

  /** Logs each start and end that the record's cursor hasn't passed. */
  catchUp({ ended, open }: Trace): void {
    const start = ({ key, opened }: Turn): void => this.startTurn(key, opened.at, { transcript_offset: opened.start })
    for (const turn of ended) {
      start(turn)
      this.endTurn(turn.key, turn.endedAt, turn.reply, { transcript_offset: turn.endOffset })
    }
    if (open) start(open)
  }

  /** Logs a state that no turn's start or end has. Work outside a turn, such as compaction, isn't logged. */
  settle(state: WorkerState, waitingFor: WaitingFor | null): void {
    const { worker_state: logged, waiting_for, open_turn } = this.record
    if (waitingFor !== null) {
      // The call that a dialog asks about can come on record after the dialog was first seen.
      if (waitingFor.requestId === waiting_for?.requestId) {
        const { summary, tool } = waitingFor
        return summary === waiting_for.summary && tool === waiting_for.tool
          ? undefined
          : this.learn({ waiting_for: forLog(waitingFor) })
      }
      const at = isoTime(this.now)
      return this.add("worker_waiting", {
        worker_state: "waiting",
        waiting_for: forLog(waitingFor),
        state_since: at,
        last_activity: at,
      })
    }
    if (state === "unknown" && logged !== "starting" && logged !== "waiting") return
    // The transcript that held the turn is gone.
    if (state === "idle" && open_turn !== null) return this.endTurn(open_turn, this.now, interrupted(), {})
    const next = state === "busy" && open_turn === null ? "idle" : state
    if (next !== logged)
      this.add("worker_updated", { worker_state: next, waiting_for: null, last_activity: isoTime(this.now) })
  }

  /** Logs that the open turn has had no sign of life for so long, once, or that it has one again. */
  setStuck(reason: string | undefined): void {
    const { open_turn, stuck_turn } = this.record
    if (reason === undefined && stuck_turn) this.learn({ stuck_turn: null })
    if (reason !== undefined && stuck_turn !== open_turn)
      this.add("worker_stuck", { stuck_turn: open_turn }, { reason })
  }

  /** An open turn fails here, but gets no `worker_idle`: the worker didn't finish. */
  stop(reason: string, patch: Partial<WorkerRecord> = {}): void {
    const { forced_turn } = this.record
    if (forced_turn && forced_turn === this.record.open_turn) {
      this.endTurn(forced_turn, this.now, interrupted(), patch)
      return this.add(
        "worker_stopped",
        { worker_state: "stopped", last_error: null },
        { reason: "it ignored an interrupt" },
      )
    }
    const { open_turn } = this.record
    const stopped = { worker_state: "stopped", waiting_for: null, open_turn: null, ...patch } as const
    if (open_turn === null) return this.add("worker_stopped", stopped, { reason })
    const text = `The turn was cut off: ${reason}.`
    this.replies.push([open_turn, { text, outcome: "failed", cause: "other", cutOff: true, denials: [] }])
    const cutOff = { last_turn: open_turn, cause: "other", cut_off: true, last_error: text } as const
    this.add("worker_stopped", { ...stopped, ...cutOff }, { reason, outcome: "failed" })
  }
}

export const interrupted = (text = ""): Reply => ({ text, outcome: "interrupted", denials: [] })

/** Logs the changes, unless one of those workers was changed meanwhile: whoever saw a change first has logged it. */
export const commit = (
  ledgers: ReadonlyArray<Ledger>,
): Effect.Effect<boolean, EventLogError | FileError, Folders | SessionRegistry> =>
  Effect.gen(function* () {
    const changed = ledgers.filter(({ changes }) => changes.length > 0)
    if (changed.length === 0) return true
    const context = yield* Effect.context<Folders>()
    const saveReplies = ({
      base: { session_id: id },
      replies: ended,
    }: Ledger): Effect.Effect<void, FileError, Folders> =>
      Effect.forEach(
        ended,
        ([turn, reply]) =>
          Effect.all([makeFolder(id), replies.write(id, turn, reply), forgetOldest(replies, id, KEPT_REPLIES, turn)]),
        { discard: true },
      )
    let isWhole = true
    yield* (yield* SessionRegistry).update((records) => {
      const isCurrent = ({ base }: Ledger): boolean =>
        JSON.stringify(records.find(({ session_id }) => session_id === base.session_id)) === JSON.stringify(base)
      const current = changed.filter(isCurrent)
      isWhole = current.length === changed.length
      return Effect.forEach(current, saveReplies).pipe(
        Effect.as(current.flatMap(({ changes }) => changes)),
        Effect.provide(context),
      )
    })
    return isWhole
  })
