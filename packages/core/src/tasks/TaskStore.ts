import type { TaskState, TaskStoreError } from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { TaskRecord } from "./record.ts"

/** A task is given if it meets every condition that is set. */
export interface TaskQuery {
  readonly ids?: ReadonlyArray<string>
  /** Named by one of these entries of an `after`. */
  readonly within?: TaskRecord["after"]
  /** From the file with this digest. */
  readonly source?: string
  /** From one of the issues with these addresses. */
  readonly issues?: ReadonlyArray<string>
  /** As `isOnForge` has it. */
  readonly onForge?: true
  readonly stacked?: true
  /** In any letter case. */
  readonly names?: ReadonlyArray<string>
  readonly project?: string
  readonly states?: ReadonlyArray<TaskState>
  /** Not finished. */
  readonly open?: true
  /** Finished at this time or later, and of those the `last` to finish. */
  readonly finished?: { readonly since?: string; readonly last?: number }
  /** Open and held by this machine, or with a leftover on it. */
  readonly heldBy?: string
  /** Only this many: those that were added first. */
  readonly first?: number
  /** With `first`: those that come after so many. */
  readonly skip?: number
}

/** The queued tasks that nobody holds, and that each of their `after` lets start: see `letsStart`. */
export interface ReadyQuery {
  readonly project?: string
  readonly exceptAgents: ReadonlyArray<string>
  /** Without it, a stacked task waits as any other does. */
  readonly machine?: string
}

/** Says that a machine runs the tasks of one project. */
export interface Heartbeat {
  readonly machine: string
  readonly name: string
  readonly project: string
}

/** What a `TaskStore` does. */
export interface TaskStoreService {
  /** Other machines use it too: a project is then known by its remote, and merging is pushing. */
  readonly isShared: Effect.Effect<boolean, TaskStoreError>
  /** All or none. Fails if two open tasks would have one name. */
  readonly add: (records: ReadonlyArray<TaskRecord>) => Effect.Effect<void, TaskStoreError>
  /** In the order that they were added. One that can't be read is given as `isDamaged`, and harms no other. */
  readonly list: (query: TaskQuery) => Effect.Effect<ReadonlyArray<TaskRecord>, TaskStoreError>
  /** Stores the record with the next version. False, with nothing stored, if its version is not the stored one. */
  readonly update: (record: TaskRecord) => Effect.Effect<boolean, TaskStoreError>
  readonly hasReady: (query: ReadyQuery) => Effect.Effect<boolean, TaskStoreError>
  /**
   * Gives up to `count` ready tasks to the machine, each to no other: by `rankOf`, then in the order that they were
   * added. They are `running` since `at`, with one more attempt.
   */
  readonly claim: (
    query: ReadyQuery,
    claim: { readonly machine: string; readonly count: number; readonly at: string },
  ) => Effect.Effect<ReadonlyArray<TaskRecord>, TaskStoreError>
  /** Notes that the machine is at work now. */
  readonly beat: (heartbeat: Heartbeat) => Effect.Effect<void, TaskStoreError>
  /** With the time since each one's last beat, by the store's clock, as those of machines differ. */
  readonly runners: Effect.Effect<ReadonlyArray<Heartbeat & { readonly quietMs: number }>, TaskStoreError>
}

/** Where the backlog is kept. Each method is atomic between processes and machines. */
export class TaskStore extends Context.Tag("muster/TaskStore")<TaskStore, TaskStoreService>() {}
