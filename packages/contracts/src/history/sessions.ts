import { Schema } from "effect"
import { AgentName, SessionId, Timestamp } from "../common.ts"

/** One conversation of an agent, whoever started it. */
export const Session = Schema.Struct({
  id: SessionId,
  agent: AgentName,
  cwd: Schema.NullOr(Schema.String),
  /** The main repository that `cwd` belongs to, or `cwd` itself. */
  project: Schema.NullOr(Schema.String),
  /** The git branch that it began on. */
  branch: Schema.NullOr(Schema.String),
  title: Schema.NullOr(Schema.String),
  lastActiveAt: Timestamp,
  transcriptPath: Schema.String,
  /** Null unless the session is running now. */
  state: Schema.NullOr(Schema.Literal("busy", "waiting", "idle", "unknown")),
  /** It can be read, but not resumed. No list has these. */
  subagent: Schema.optional(Schema.Boolean),
})
export type Session = typeof Session.Type

/** Sessions, newest first. */
export const SessionList = Schema.Struct({
  /** Newest first. */
  sessions: Schema.Array(Session),
  /** An agent has more sessions than a scan looks at. */
  truncated: Schema.Boolean,
  /** Files and folders that could not be read. */
  skipped: Schema.Number,
})
export type SessionList = typeof SessionList.Type

/** A directory that sessions ran in. */
export const ProjectCandidate = Schema.Struct({
  path: Schema.String,
  title: Schema.String,
  sources: Schema.Array(AgentName),
  threadCount: Schema.Number,
  lastActiveAt: Timestamp,
  alreadyImported: Schema.Boolean,
})
export type ProjectCandidate = typeof ProjectCandidate.Type

/** The projects that sessions ran in, newest first, ties by path. */
export const ScanResult = Schema.Struct({
  /** Newest first, ties by path. */
  candidates: Schema.Array(ProjectCandidate),
  /** Where it counts by project: the imported ones whose folder is gone. Their sessions still count. */
  missing: Schema.optional(Schema.Array(Schema.String)),
  scannedAt: Timestamp,
  truncated: SessionList.fields.truncated,
  skipped: SessionList.fields.skipped,
})
export type ScanResult = typeof ScanResult.Type

/** The projects of a `ProjectCatalog`. */
export const ProjectList = Schema.Struct({ projects: Schema.Array(Schema.String) })
export type ProjectList = typeof ProjectList.Type
