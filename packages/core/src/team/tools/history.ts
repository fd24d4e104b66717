import type { AgentSessionScanError, CursorPrunedError, SearchResult, UsageReport } from "@muster/contracts"
import type { SearchInput, UsageInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { type IndexError, SessionIndex } from "../../history/SessionIndex.ts"
import { readUsage } from "../../history/index/workerSessions.ts"
import type { EventLog } from "../../log/EventLog.ts"
import { type LookupError, Workers } from "../../workers/Workers.ts"
import { parseTime } from "./times.ts"

/** The tool `search`. */
export const searchHistory = ({
  query,
  ...options
}: typeof SearchInput.Type): Effect.Effect<SearchResult, IndexError, SessionIndex> =>
  Effect.gen(function* () {
    const since = yield* parseTime("since", options.since)
    return yield* (yield* SessionIndex).search(query, { ...options, since })
  })

/** The tool `usage`. */
export const usageOfHistory = ({
  worker,
  ...options
}: typeof UsageInput.Type): Effect.Effect<
  UsageReport,
  IndexError | AgentSessionScanError | CursorPrunedError | LookupError,
  SessionIndex | EventLog | Workers
> =>
  Effect.gen(function* () {
    const since = yield* parseTime("since", options.since)
    const until = yield* parseTime("until", options.until)
    const query = { ...options, since, until }
    return yield* worker === undefined ? readUsage(query) : (yield* Workers).usage(worker, query)
  })
