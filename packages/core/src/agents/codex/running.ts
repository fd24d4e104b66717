import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { containing } from "../../system/bytes.ts"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { AgentHistory, LiveState } from "../AgentHistory.ts"
import { object } from "../json.ts"
import { forEachRecord, timeOf } from "../records.ts"

/** Little follows the end of a turn, so a tail this long without one is the middle of a turn. */
const TAIL_BYTES = 256 * 2 ** 10
const STATE_AFTER = new Map<unknown, LiveState>([
  ["task_started", "busy"],
  ["task_complete", "idle"],
  ["turn_aborted", "idle"],
])
const isEvent = containing('"event_msg"', 200)

/** A wait for approval is never recorded, so it reads as `busy`. A turn from before `openedAt` ended with a crash. */
const stateOf = (path: string, openedAt: number): Effect.Effect<LiveState, FileError, FileReader> =>
  Effect.gen(function* () {
    const from = Math.max(0, ((yield* (yield* FileReader).stat(path))?.size ?? 0) - TAIL_BYTES)
    let state: LiveState = from > 0 ? "busy" : "unknown"
    yield* forEachRecord(path, { from, only: isEvent }, (record) => {
      state = (timeOf(record) ?? Infinity) < openedAt ? "idle" : (STATE_AFTER.get(object(record.payload).type) ?? state)
    })
    return state
  })

/** A session runs while a process has its writer's lock open. Versions without that lock tell nothing. */
export const running: AgentHistory["running"] = (home, files) =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    const folder = `${home}/thread-writer-locks`
    const locks = new Set((yield* (yield* FileReader).list(folder)).map(({ name }) => name))
    const states = new Map<string, LiveState>()
    const locked = files.filter(({ id }) => locks.has(`${id}.lock`))
    const holders = locked.length === 0 ? [] : yield* processes.holders(locked.map(({ id }) => `${folder}/${id}.lock`))
    for (const [at, { id, path }] of locked.entries()) {
      const holder = holders[at]?.[0]
      if (holder) states.set(id, yield* stateOf(path, (yield* processes.inspect(holder.pid)).startedAt ?? 0))
    }
    return states
  })
