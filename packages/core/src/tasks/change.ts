import type { TaskStoreError } from "@muster/contracts"
import { Effect } from "effect"
import { nowIso } from "../time.ts"
import { isFinished, type TaskRecord } from "./record.ts"
import { applied, type Changes } from "./transitions.ts"
import { TaskStore } from "./TaskStore.ts"

/** Writes to a task, which other processes and machines may be writing to as well. */

type Writing<A, E = never> = Effect.Effect<A, E | TaskStoreError, TaskStore>

/** The task with these changes. Undefined, with nothing written, if it has been changed since it was read. */
export const tryChange = (task: TaskRecord, changes: Changes): Writing<TaskRecord | undefined> =>
  Effect.gen(function* () {
    const next = applied(task, changes, yield* nowIso)
    if (JSON.stringify(next) === JSON.stringify(task)) return task
    return (yield* (yield* TaskStore).update(next)) ? { ...next, version: task.version + 1 } : undefined
  })

/** Writes the changes that `decide` gives for the task as it is stored. Undefined if it gives none. */
export const change = <E = never>(
  task: TaskRecord,
  decide: (stored: TaskRecord) => Effect.Effect<Changes | undefined, E>,
): Writing<TaskRecord | undefined, E> =>
  Effect.gen(function* () {
    // Mostly the task is as it was read. Only a write can show that, and then no read is needed.
    const hoped = yield* decide(task)
    const written = hoped && (yield* tryChange(task, hoped))
    if (written !== undefined && written !== task) return written
    for (;;) {
      const [stored] = yield* (yield* TaskStore).list({ ids: [task.id] })
      const changes = stored && (yield* decide(stored))
      if (stored === undefined || changes === undefined) return undefined
      const changed = yield* tryChange(stored, changes)
      if (changed !== undefined) return changed
    }
  })

export const isSameAttempt = (stored: TaskRecord, task: TaskRecord): boolean =>
  stored.holder === task.holder &&
  stored.attempts === task.attempts &&
  !isFinished(stored) &&
  (stored.state === "queued") === (task.state === "queued")

/** Writes only while the attempt is still the one that `task` shows. Undefined if it isn't. */
export const advance = (
  task: TaskRecord,
  changes: Changes | ((stored: TaskRecord) => Changes),
): Writing<TaskRecord | undefined> =>
  change(task, (stored) =>
    Effect.succeed(
      !isSameAttempt(stored, task) ? undefined : typeof changes === "function" ? changes(stored) : changes,
    ),
  )
