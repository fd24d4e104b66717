import type { ProcessError } from "@muster/contracts"
import { Context, type Effect } from "effect"
import type { Program } from "./ProcessLauncher.ts"

/** A folder of which the program gets a copy, such as an agent's home. Its files are copied, and its folders read-only. */
export interface CopiedFolder {
  readonly path: string
  /** Entries that the copy starts without. A `*` stands for any text. */
  readonly without: ReadonlyArray<string>
  /** JSON files that are kept in step with the originals, so that a login which either side refreshes works for both. */
  readonly logins?: ReadonlyArray<string>
  /** Entries that outlast the program, each with the folder that holds it. */
  readonly kept?: Readonly<Record<string, string>>
  /** The start of a SQLite database's name. It is shared with the outside, which takes the right to add files beside it. */
  readonly database?: string
}

/** A checkout whose git folder the program gets a copy of. That has every ref but the stash. */
export interface CopiedRepository {
  readonly top: string
  /** The checkout's own git folder, and the one that it shares with other worktrees. */
  readonly own: string
  readonly common: string
  /** When the program ends, the checkout's branch and index become what it left. Nothing else does. */
  readonly keeps: boolean
}

/** What a program may do beyond reading. All paths are absolute. One that is missing is passed over. */
export interface Confinement {
  readonly write: ReadonlyArray<string>
  /** Readable, though they lie in what is hidden, or in a temporary folder. Of two paths, the deeper one counts. */
  readonly read: ReadonlyArray<string>
  readonly hidden: ReadonlyArray<string>
  /** `example.com` and `*.example.com` for the web's two ports, or `HOST:PORT`. `localhost` is this machine. */
  readonly hosts: ReadonlyArray<string>
  readonly folders: ReadonlyArray<CopiedFolder>
  readonly repository?: CopiedRepository | undefined
  /** Holds the copies and its temporary folder while it runs. */
  readonly workspace: string
  /** Gets a line for each host that it is refused. Default: its standard error. */
  readonly log?: string | undefined
  /** Is written while anything comes in over the network. */
  readonly traffic?: string | undefined
  /** What it starts outlives it, with no network. Default: that ends with it. */
  readonly lingers?: boolean
}

/** Contains a program, and all that it starts. */
export class Sandbox extends Context.Tag("muster/Sandbox")<
  Sandbox,
  {
    /** Why nothing can be contained on this machine, and what to do about it. */
    readonly obstacle: Effect.Effect<string | undefined>
    /**
     * The program that runs `program` contained, with its streams, signals and exit code. It starts nothing, so the
     * result can be detached. Where containing fails, now or later, `program` doesn't run.
     */
    readonly contain: (
      program: Required<Program>,
      confinement: Confinement,
    ) => Effect.Effect<Required<Program>, ProcessError>
  }
>() {}
