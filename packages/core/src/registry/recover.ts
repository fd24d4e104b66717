import type { RecoveryReport, WorkerRecord } from "@muster/contracts"
import { Array, Option } from "effect"
import { emptyLedger, type Entry, type Ledger, type RecoverableEvent, replay } from "../log/ledger.ts"
import { recordOf } from "./record.ts"

export interface Recovery {
  /** Each with the entry that it came from, whose unknown keys are logged too. */
  readonly added: ReadonlyArray<{ readonly record: WorkerRecord; readonly entry: Entry }>
  readonly report: RecoveryReport
}

/** Events from before the snapshot are in it already. One of the same second may not be, and replaying it is safe. */
export const replayFrom = (snapshot: RecoverableEvent | null, events: ReadonlyArray<RecoverableEvent>): Ledger =>
  snapshot === null
    ? replay(emptyLedger, events)
    : replay(emptyLedger, [snapshot, ...events.filter(({ ts }) => !(Date.parse(ts) < Date.parse(snapshot.ts)))])

const freeName = (name: string, taken: ReadonlySet<string>): string => {
  for (let number = 1; ; number++) {
    const candidate = number === 1 ? name : `${name}-${number}`
    if (!taken.has(candidate.toLowerCase())) return candidate
  }
}

/** The workers of `theirs` that `ours` has never known. Without a process to check, an open one is `stopped`. */
export const planRecovery = (ours: Ledger, theirs: Ledger, timestamp: string): Recovery => {
  const open = [...ours.entries.values()].filter(({ worker_state }) => worker_state !== "closed")
  const names = new Set(open.map(({ name }) => String(name).toLowerCase()))
  const retired = new Set(ours.retired)

  const settle = (record: WorkerRecord): WorkerRecord => {
    if (record.worker_state === "closed") return record
    const name = freeName(record.name, names)
    names.add(name.toLowerCase())
    if (record.process !== null) return { ...record, name }
    return { ...record, name, worker_state: "stopped", state_since: timestamp, waiting_for: null }
  }

  const added = Array.filterMap(theirs.entries, ([id, entry]) =>
    ours.entries.has(id) || retired.has(id)
      ? Option.none()
      : Option.some({ record: settle(recordOf(id, entry)), entry }),
  )
  const closed = added.filter(({ record }) => record.worker_state === "closed").length
  return { added, report: { added: added.length, skipped: theirs.entries.size - added.length, closed, timestamp } }
}
