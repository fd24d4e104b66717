import type { InvalidInputError, Machine, MachineError, SettingsError, WaitOptions, Worker } from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { Conversations } from "../history/Conversations.ts"
import type { Merging } from "../merging/Merging.ts"
import type { Workers } from "../workers/Workers.ts"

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

/** Any other method doesn't compile until it has a row in contracts' `operations.ts`. */
type OnlyHere = "spawnForeground" | "drain" | "discover" | "adopt"

export type FarWorkers = Omit<Workers["Type"], OnlyHere | "wait"> & {
  /** Outlasts any outage. Out of time and out of reach, it gives the workers as they were passed, but `unknown`. */
  readonly waitFor: (workers: ReadonlyArray<Worker>, options: WaitOptions) => ReturnType<Workers["Type"]["wait"]>
  /** As `list`, but it gives a slow machine time to answer. */
  readonly listPatiently: Effect.Effect<ReadonlyArray<Worker>>
}

/** One other machine. It takes refs without `@machine`, and gives workers and events that name it. */
export interface Far {
  readonly name: string
  readonly workers: FarWorkers
  readonly merging: Merging["Type"]
  readonly conversations: Conversations["Type"]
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
