import type { LogEvent, NewEvent, WorkerEventType, WorkerState } from "@muster/contracts"
import { Predicate } from "effect"
import { array } from "../agents/json.ts"

export const SNAPSHOT = "snapshot"

/** Rises only for a change that older versions would misread. New types and keys are no such change. */
export const LOG_FORMAT = 1

/** What the events said of one worker, unchecked, with the keys that this version doesn't know. */
export type Entry = LogEvent["data"]

/** An event of muster's or of claude-team's, which has no `seq`. */
export type RecoverableEvent = Omit<LogEvent, "seq">

/** The fold of a log. */
export interface Ledger {
  /** By worker id, in order of first appearance. */
  readonly entries: ReadonlyMap<string, Entry>
  /** Recovered workers that were closed and then forgotten: recovering them again must not bring them back. */
  readonly retired: ReadonlyArray<string>
}

export const emptyLedger: Ledger = { entries: new Map(), retired: [] }

/** The state that an event means when it carries none of ours. */
const STATE_BY_TYPE: Readonly<Record<WorkerEventType, WorkerState | undefined>> = {
  worker_started: "busy",
  worker_active: "busy",
  worker_idle: "idle",
  worker_closed: "closed",
  worker_waiting: "waiting",
  worker_stuck: "busy",
  worker_stopped: "stopped",
  worker_resumed: "starting",
  worker_updated: undefined,
}

const isWorkerType = (type: string): type is WorkerEventType => Object.hasOwn(STATE_BY_TYPE, type)

/** An id names a folder, so nothing else may pass for one. */
const isId = (value: unknown): value is string => Predicate.isString(value) && /^[\w-]{1,64}$/.test(value)

const idOf = (data: Entry): string | undefined => [data.session_id, data.worker_id, data.id].find(isId)

/** Without the keys that describe one event. */
const lasting = ({ at, outcome, reason, previous_state, ...entry }: Entry): Entry => entry

const merge = (known: Entry | undefined, { ts, data }: RecoverableEvent, state: WorkerState | undefined): Entry => {
  const { event_state, recovered_at, last_event_ts, ...kept } = known ?? { created_at: ts }
  if ("worker_state" in data) return { ...kept, state_since: ts, ...lasting(data) }
  if (state === undefined) return { ...kept, ...lasting(data) }
  const worker_state = data.event_state === "closed" ? "closed" : state
  return { ...kept, ...lasting(data), worker_state, state_since: ts, last_event_ts: ts }
}

/** After a restart claude-team logged the workers that it had recovered as if they ran, even the closed ones. */
const isEcho = (data: Entry): boolean => data.source === "event_log" && !("worker_state" in data)

/**
 * Folds events onto a ledger. One of muster's snapshots replaces all that came before, so every process forgets the
 * same workers. One of claude-team's replaces only the workers that it lists.
 */
export const replay = (ledger: Ledger, events: Iterable<RecoverableEvent>): Ledger => {
  const entries = new Map(ledger.entries)
  let retired = ledger.retired
  for (const event of events) {
    if (event.type === SNAPSHOT) {
      if ("format" in event.data) {
        entries.clear()
        retired = array(event.data.retired).filter(isId)
      }
      for (const data of array(event.data.workers).filter(Predicate.isRecord)) {
        const id = idOf(data)
        if (id === undefined || (isEcho(data) && entries.has(id))) continue
        const state = data.state === "idle" || data.state === "closed" ? data.state : "busy"
        entries.set(id, "format" in event.data ? data : merge(undefined, { ...event, data }, state))
      }
    } else if (isWorkerType(event.type)) {
      const id = isId(event.worker_id) ? event.worker_id : idOf(event.data)
      if (id === undefined || (isEcho(event.data) && entries.has(id) && event.type !== "worker_closed")) continue
      entries.set(id, { ...merge(entries.get(id), event, STATE_BY_TYPE[event.type]), session_id: id })
    }
  }
  return { entries, retired }
}

/** Keeps every open worker, and those closed at or after `closedSince`, in epoch milliseconds. */
export const snapshotOf = ({ entries, retired }: Ledger, closedSince: number): NewEvent => {
  const isForgotten = ({ worker_state, state_since }: Entry): boolean =>
    worker_state === "closed" && !(Date.parse(String(state_since)) >= closedSince)
  const workers = [...entries.values()].filter((entry) => !isForgotten(entry))
  const newlyRetired = [...entries].filter(([, entry]) => entry.recovered === true && isForgotten(entry))
  return {
    type: SNAPSHOT,
    worker_id: null,
    data: {
      format: LOG_FORMAT,
      count: workers.length,
      workers,
      retired: [...retired, ...newlyRetired.map(([id]) => id)],
    },
  }
}
