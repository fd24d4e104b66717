import type {
  AgentSessionScanError,
  InvalidInputError,
  SearchResult,
  SearchRole,
  SessionIndexError,
  UsageGrouping,
  UsageReport,
} from "@muster/contracts"
import { Context, type DateTime, type Effect } from "effect"
import type { SessionFilter } from "./AgentSessionScanner.ts"

export type IndexError = SessionIndexError | AgentSessionScanError | InvalidInputError

export interface IndexOptions {
  /** Told how many of the new bytes have been read, while the index catches up. */
  readonly onProgress?: (done: number, total: number) => void
}

/** Which messages to search. */
export interface SearchOptions extends SessionFilter, IndexOptions {
  readonly role?: SearchRole
  /** Default 20; 0 for all. */
  readonly limit?: number
}

/** Which tokens to count, and how to group them. */
export interface UsageOptions extends SessionFilter, IndexOptions {
  /** Default `day`. */
  readonly by?: UsageGrouping
  /** Epoch milliseconds, exclusive. */
  readonly until?: number
  /** Whose days they are. Default: this machine's. */
  readonly timeZone?: DateTime.TimeZone
  /** Needed for `by: "worker"`: worker names by session id, as `workerSessions` gives them. */
  readonly workers?: ReadonlyMap<string, string>
}

/** Search and token counts over all history. Only ever a cache: each call first reads what is new. */
export class SessionIndex extends Context.Tag("muster/SessionIndex")<
  SessionIndex,
  {
    /** Messages that hold all the words, best first. Quotes make a phrase; nothing else is syntax. */
    readonly search: (words: string, options?: SearchOptions) => Effect.Effect<SearchResult, IndexError>
    /** Each response counts once, however many files repeat it. Subagents count towards their parent. */
    readonly usage: (options?: UsageOptions) => Effect.Effect<UsageReport, IndexError>
  }
>() {}
