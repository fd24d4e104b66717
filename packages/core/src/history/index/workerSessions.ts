import type { CursorPrunedError, EventLogError, UsageReport } from "@muster/contracts"
import { Effect } from "effect"
import { array, object } from "../../agents/json.ts"
import { EventLog } from "../../log/EventLog.ts"
import { type IndexError, SessionIndex, type UsageOptions } from "../SessionIndex.ts"

/** Worker names by session id, for every session that the log still remembers. Pass it to `usage` as `workers`. */
export const workerSessions: Effect.Effect<
  ReadonlyMap<string, string>,
  CursorPrunedError | EventLogError,
  EventLog
> = Effect.gen(function* () {
  const { events } = yield* (yield* EventLog).read()
  const names = new Map<string, string>()
  for (const { type, data } of events) {
    for (const { agent_session_id, name } of type === "snapshot" ? array(data.workers).map(object) : [data]) {
      if (typeof agent_session_id === "string" && typeof name === "string") names.set(agent_session_id, name)
    }
  }
  return names
})

/** The index's `usage`, with the log's workers where it is counted by worker. */
export const readUsage = (
  options: UsageOptions,
): Effect.Effect<UsageReport, IndexError | CursorPrunedError | EventLogError, SessionIndex | EventLog> =>
  Effect.gen(function* () {
    const workers = options.by === "worker" ? yield* workerSessions : undefined
    return yield* (yield* SessionIndex).usage({ ...options, workers })
  })
