import { Schema } from "effect"
import { AgentName, Timestamp, WorkerId } from "../common.ts"
import { Session } from "../history/sessions.ts"
import { Adoptable } from "../workers/requests.ts"
import { Worker } from "../workers/worker.ts"

/** The start of the newest message, or the tool that it calls, on one line. */
const LastWords = Schema.NullOr(Schema.String)

/** A worker as the dashboard shows it. */
export const FleetWorker = Schema.Struct({ ...Worker.fields, lastWords: LastWords })
export type FleetWorker = typeof FleetWorker.Type

/** A session that is running or was active lately, and is no worker's. */
export const OutsideSession = Schema.Struct({ ...Session.fields, lastWords: LastWords })
export type OutsideSession = typeof OutsideSession.Type

/** Every agent on the machine. */
export const Fleet = Schema.Struct({
  /** Recently closed ones too. */
  workers: Schema.Array(FleetWorker),
  /** Less those that were dismissed. */
  sessions: Schema.Array(OutsideSession),
  /** Agents in terminal panes that are not workers. */
  panes: Schema.Array(Adoptable),
  /** Why a part of this is out of date. That part is tried again by itself. */
  problems: Schema.Array(Schema.String),
  /** True until the first look for outside sessions is done. */
  scanning: Schema.Boolean,
  /** The user's home directory, for writing paths with `~`. */
  home: Schema.String,
})
export type Fleet = typeof Fleet.Type

/** A session with the two signs that it has moved. */
export const SessionActivity = Schema.Struct({
  ...Session.fields,
  /** The worker that ran it last. */
  workerId: Schema.NullOr(WorkerId),
  /** Moves with each write, also between events. Null if the transcript has just gone. */
  conversationMtimeNs: Schema.NullOr(Schema.BigInt),
  /** Null for an outside session, which has no events. */
  lastEventAt: Schema.NullOr(Timestamp),
})
export type SessionActivity = typeof SessionActivity.Type

/** An agent that this muster can use. */
export const AgentSummary = Schema.Struct({
  name: AgentName,
  label: Schema.String,
  /** Some of `history`, `usage`, `terminal`, `headless`, `ask`, `steer` and `swarm`. Later releases may add more. */
  abilities: Schema.Array(Schema.String),
})
export type AgentSummary = typeof AgentSummary.Type

/** An agent, and what this machine has of it. */
export const InstalledAgent = Schema.Struct({
  ...AgentSummary.fields,
  installed: Schema.Boolean,
  /** Null unless it is installed, and known to answer `--version`. */
  version: Schema.NullOr(Schema.String),
  testedVersion: Schema.NullOr(Schema.String),
  /** Why it can't be run, or gave no version. */
  problem: Schema.NullOr(Schema.String),
})
export type InstalledAgent = typeof InstalledAgent.Type
