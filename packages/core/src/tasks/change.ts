import type { TaskStoreError } from "@muster/contracts"
import { Effect } from "effect"
import { nowIso } from "../time.ts"
import type { TaskRecord } from "./record.ts"
import { TaskStore } from "./TaskStore.ts"

/** Writes to a task, which other processes and machines may be writing to as well. */

type Writing<A, E = never> = Effect.Effect<A, E | TaskStoreError, TaskStore>

/** The task with these fields. Undefined, with nothing written, if it has been changed since it was read. */
export const tryChange = (task: TaskRecord, fields: Partial<TaskRecord>): Writing<TaskRecord | undefined> =>
  Effect.gen(function* () {
    const next = { ...task, ...fields }
    if (JSON.stringify(next) === JSON.stringify(task)) return task
    const stamped = next.state === task.state ? next : { ...next, stateSince: yield* nowIso }
    return (yield* (yield* TaskStore).update(stamped)) ? { ...stamped, version: task.version + 1 } : undefined
  })

/** Writes the fields that `decide` gives for the task as it is stored. Undefined if it gives none. */
export const change = <E = never>(
  task: TaskRecord,
  decide: (stored: TaskRecord) => Effect.Effect<Partial<TaskRecord> | undefined, E>,
): Writing<TaskRecord | undefined, E> =>
  Effect.gen(function* () {
    // Mostly the task is as it was read. Only a write can show that, and then no read is needed.
    const hoped = yield* decide(task)
    const written = hoped && (yield* tryChange(task, hoped))
    if (written !== undefined && written !== task) return written
    for (;;) {
      const [stored] = yield* (yield* TaskStore).list({ ids: [task.id] })
      const fields = stored && (yield* decide(stored))
      if (stored === undefined || fields === undefined) return undefined
      const changed = yield* tryChange(stored, fields)
      if (changed !== undefined) return changed
    }
  })
