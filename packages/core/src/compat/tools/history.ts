import type { CursorPrunedError, EventLogError, SearchResult, UsageReport } from "@muster/contracts"
import type { SearchInput, UsageInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { type IndexError, SessionIndex } from "../../history/SessionIndex.ts"
import { readUsage } from "../../history/index/workerSessions.ts"
import type { EventLog } from "../../log/EventLog.ts"
import { parseTime } from "./times.ts"

export const searchHistory = ({
  query,
  ...options
}: typeof SearchInput.Type): Effect.Effect<SearchResult, IndexError, SessionIndex> =>
  Effect.gen(function* () {
    const since = yield* parseTime("since", options.since)
    return yield* (yield* SessionIndex).search(query, { ...options, since })
  })

export const usageOfHistory = (
  options: typeof UsageInput.Type,
): Effect.Effect<UsageReport, IndexError | EventLogError | CursorPrunedError, SessionIndex | EventLog> =>
  Effect.gen(function* () {
    const since = yield* parseTime("since", options.since)
    const until = yield* parseTime("until", options.until)
    return yield* readUsage({ ...options, since, until })
  })
