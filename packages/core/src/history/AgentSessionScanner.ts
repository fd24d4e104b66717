import type {
  AgentName,
  AgentSessionScanError,
  ScanResult,
  Session,
  SessionList,
  SessionNotFoundError,
} from "@muster/contracts"
import { Context, type Effect } from "effect"

export interface SessionFilter {
  /** A directory: only the sessions of its project, subfolders and worktrees included. */
  readonly project?: string
  readonly agent?: AgentName
  /** Epoch milliseconds. */
  readonly since?: number
}

export interface SessionQuery extends SessionFilter {
  /** Default, or 0: all. Titles and states are read only for the sessions returned. */
  readonly limit?: number
}

/** What a scan for projects covers. */
export interface ScanOptions {
  /** The host's own folders of disposable worktrees, which are left out. */
  readonly worktreeDirs?: ReadonlyArray<string>
  /** Count as `sessions({ project })` lists: a subfolder's or a worktree's sessions are its repository's. */
  readonly byProject?: boolean
}

/** The sessions and projects on this machine. It writes nothing; what it can't read is skipped and counted. */
export class AgentSessionScanner extends Context.Tag("muster/AgentSessionScanner")<
  AgentSessionScanner,
  {
    /** Newest first. Archived sessions are listed; subagents are not. */
    readonly sessions: (query?: SessionQuery) => Effect.Effect<SessionList, AgentSessionScanError>
    /** The directories that sessions ran in, merged by real path, without deleted ones and disposable worktrees. */
    readonly scan: (options?: ScanOptions) => Effect.Effect<ScanResult, AgentSessionScanError>
    /** By id or unique prefix. */
    readonly find: (ref: string) => Effect.Effect<Session, SessionNotFoundError | AgentSessionScanError>
  }
>() {}
