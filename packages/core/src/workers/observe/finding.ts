import type { Evidence, FileError, WorkerState } from "@muster/contracts"
import { Effect } from "effect"
import type { Dialog } from "../../agents/AgentDriver.ts"
import type { Screen } from "../../agents/screen.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { Pane } from "../../system/TerminalBackend.ts"
import type { Task } from "../context.ts"

/** What a look at a worker shows, beyond the changes in its ledger. */
export interface Finding {
  readonly state: WorkerState
  readonly evidence: Evidence
  /** Checked to be the worker's own. */
  readonly pane?: Pane
  readonly screen?: Screen
  readonly dialog?: Dialog
  readonly watch?: ReadonlyArray<string>
  /** Why nothing is known of it. */
  readonly unreadable?: FileError
}

const LAST_LINES = 12

/** The end of what a program wrote to its standard error. */
export const lastWords = (path: string): Task<string> =>
  Effect.map(
    Effect.flatMap(FileReader, (files) => files.readText(path)),
    (text = "") => text.trim().split("\n").slice(-LAST_LINES).join("\n").slice(-1000),
  )
