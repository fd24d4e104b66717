import type {
  CursorPrunedError,
  InvalidInputError,
  LaunchError,
  LogEvent,
  Machine,
  MachineError,
  SettingsError,
  UsageReport,
  Worker,
} from "@muster/contracts"
import { Context, type Effect, type Stream } from "effect"
import type { Conversations } from "../history/Conversations.ts"
import type { UsageOptions } from "../history/SessionIndex.ts"
import type { EventPage } from "../log/EventLog.ts"
import type { Merging } from "../merging/Merging.ts"
import type { WorkerUsageError } from "../workers/budget.ts"
import type { WorkerEventQuery } from "../workers/events.ts"
import type { ControlError, LookupError, SystemError, Workers } from "../workers/Workers.ts"

/** A machine to add, and how to reach it. */
export interface NewMachine {
  readonly name: string
  /** As `ssh` takes it: a host of its config, `user@host` or `ssh://user@host:port`. */
  readonly destination: string
  /** A command line to run in place of `ssh`. */
  readonly ssh?: string
  /** The command there that runs muster. */
  readonly muster?: string
}

export type FarWorkers = Required<
  Omit<Workers["Type"], "adopt" | "discover" | "drain" | "spawnForeground" | "wait">
> & {
  /** Outlasts any outage. Out of time and out of reach, it gives the workers as they were passed, but `unknown`. */
  readonly wait: (
    workers: ReadonlyArray<Worker>,
    options: Parameters<Workers["Type"]["wait"]>[1],
  ) => ReturnType<Workers["Type"]["wait"]>
  /** As `list`, but it gives a slow machine time to answer. */
  readonly listPatiently: Effect.Effect<ReadonlyArray<Worker>>
  readonly directory: (ref: string) => Effect.Effect<string, LookupError | LaunchError>
  readonly exec: (ref: string, argv: ReadonlyArray<string>) => Effect.Effect<number, ControlError | LaunchError>
}

export interface FarEvents {
  /** Null, with a warning, if the machine can't be reached. */
  readonly read: (query: WorkerEventQuery) => Effect.Effect<EventPage | null, SystemError | CursorPrunedError>
  /** After an outage it goes on from the last event that it gave. */
  readonly follow: (query: WorkerEventQuery) => Stream.Stream<LogEvent, SystemError | CursorPrunedError>
}

/** One other machine. It takes refs without `@machine`, and gives workers and events that name it. */
export interface Far {
  readonly name: string
  readonly workers: FarWorkers
  readonly merging: Merging["Type"]
  readonly conversations: Conversations["Type"]
  readonly events: FarEvents
  readonly usage: (ref: string, options?: UsageOptions) => Effect.Effect<UsageReport, WorkerUsageError>
  /** Its open workers, without asking it. */
  readonly lastSeen: Effect.Effect<ReadonlyArray<Worker>>
  readonly check: Effect.Effect<Machine>
}

/** The other machines. Their workers are reached through `Workers`, `Merging` and `Conversations`. */
export class Machines extends Context.Tag("muster/Machines")<
  Machines,
  {
    /** Tries each link, all at once. */
    readonly list: Effect.Effect<ReadonlyArray<Machine>, SettingsError>
    /** Tries the link, and saves the machine only if its muster answers. */
    readonly add: (machine: NewMachine) => Effect.Effect<Machine, InvalidInputError | MachineError | SettingsError>
    /** Forgets a machine. Nothing changes there, so its workers go on. */
    readonly remove: (name: string) => Effect.Effect<void, InvalidInputError | SettingsError>
    /** Those of the settings now, by name. None is contacted until it is used, and broken settings have none. */
    readonly all: Effect.Effect<ReadonlyArray<Far>>
  }
>() {}
