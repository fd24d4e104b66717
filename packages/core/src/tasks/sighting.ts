import type { Reply, SettingsValues, Worker, WorkerRecord } from "@muster/contracts"
import type { Standing } from "../merging/standing.ts"
import type { TaskRecord } from "./record.ts"
import type { Changes } from "./transitions.ts"
import type { Outages } from "./trouble.ts"

/** What the scheduler is given, and what it answers. */

export type TaskStep =
  /** Give it a worker, from the target as it is now. */
  | "start"
  /** Count another attempt for a task that `retry` queued, in the worker that it has. */
  | "reopen"
  /** Give its worktree to a new worker: another agent's, or a fresh session of the same. */
  | "replace"
  /** Start its worker's agent again, in the same conversation. */
  | "resume"
  /** Send the message that is noted for its worker. */
  | "tell"
  /** Have its worker go on after a usage limit. */
  | "continue"
  /** Interrupt its worker's turn, for the reason that is noted. */
  | "halt"
  /** The stages of finished work, in `way.ts`. */
  | "examine"
  | "review"
  | "land"
  | "propose"
  | "follow"
  /** Close the workers that it no longer needs. */
  | "tidy"

/** What this machine sees of a task that it holds. */
export interface Sighting {
  readonly task: TaskRecord
  /** Its worker, if that is open, and how the worker's last turn ended. */
  readonly worker?: Worker | undefined
  readonly record?: WorkerRecord | undefined
  readonly reply?: Reply | undefined
  /** How long its turn has been running. */
  readonly busyMs?: number | undefined
  /** Known when its worker is gone, or its target has moved. */
  readonly standing?: Standing | undefined
  /** Where its target is, if that has moved, or the mark of the tasks that it is stacked on. */
  readonly onto?: string | undefined
}

export interface Moment {
  readonly now: number
  /** When the run began. Each run tries once more what is blocked. Without a run nothing is tried. */
  readonly since?: number | undefined
  readonly isShared: boolean
  readonly settings: SettingsValues["tasks"]
  readonly outages: Outages
  /** The run's budget is spent: turns are interrupted, and none begins. */
  readonly isSpent?: boolean | undefined
}

export interface Assessment {
  readonly facts?: Changes
  readonly step?: TaskStep | undefined
}
