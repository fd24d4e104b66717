import type {
  Evidence,
  FileError,
  LaunchError,
  ProcessError,
  SettingsError,
  TerminalError,
  WaitingFor,
  Worker,
  WorkerRecord,
  WorkerState,
} from "@muster/contracts"
import { type Duration, Effect, Predicate } from "effect"
import type { Dialog, DialogStep } from "../../agents/abilities.ts"
import { type Agents, ownership } from "../../agents/Agents.ts"
import type { Decision } from "../../agents/protocol.ts"
import type { Screen } from "../../agents/screen.ts"
import { FileReader } from "../../system/FileReader.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { Pane, TerminalBackend } from "../../system/TerminalBackend.ts"
import type { Folders, Launching, Observing, Sensing } from "../needs.ts"
import type { Ledger } from "../store/Ledger.ts"
import type { Attempt, Outgoing } from "../store/outbox.ts"
import type { ControlError, SystemError } from "../Workers.ts"

/** The signs of life that a mode has, besides the transcript. */
export interface Pulse {
  /** When the agent last printed something of the model's work, in epoch milliseconds, or 0. */
  readonly outputAt: Effect.Effect<number, FileError, FileReader>
  /** A file that the agent's own processes have open, and its commands don't. */
  readonly ownFile: string
  /** As for a headless agent. */
  readonly hidesStream?: boolean
}

/** What reading a worker shows, beyond the changes in its ledger. */
export interface Finding {
  readonly state: WorkerState
  readonly evidence: Evidence
  /** Checked to be the worker's own. */
  readonly pane?: Pane
  readonly screen?: Screen
  readonly dialog?: Dialog
  /** The dialog as callers see it. Unlike the record's, its input is whole. */
  readonly waitingFor?: WaitingFor
  readonly watch?: ReadonlyArray<string>
  /** For a running turn without a terminal. */
  readonly pulse?: Pulse
  /** Why nothing is known of it. */
  readonly unreadable?: Unreadable
  /** This process lacks its agent or its terminal, and must leave it alone. */
  readonly isForeign?: boolean
}

export type Unreadable = FileError | SettingsError | TerminalError

export const foreign = (unreadable: Unreadable): Finding => ({ ...unknown(unreadable), isForeign: true })

export const unknown = (unreadable: Unreadable): Finding => ({
  state: "unknown",
  evidence: { source: "log", detail: unreadable.message },
  unreadable,
})

/** A worker as it was just read. */
export interface Observation extends Finding {
  readonly record: WorkerRecord
  readonly worker: Worker
  readonly messages: ReadonlyArray<Outgoing>
  /** What was found couldn't be stored, so `record` is ahead of the log. The next reading finds it again. */
  readonly unlogged?: { readonly cause: string; readonly replies: Ledger["replies"] }
  /** Files whose change may change the worker. */
  readonly watch: ReadonlyArray<string>
}

/** A reading that is done but for the screen, which is captured for all workers in one call. */
export interface Reading {
  /** The pane whose screen `finish` wants. */
  readonly capture?: Pane
  readonly finish: (screen: Screen | undefined) => Effect.Effect<Finding, SystemError, Sensing | TerminalBackend>
}

export const found = (finding: Finding): Reading => ({ finish: () => Effect.succeed(finding) })

/** What can be seen of a message that was handed to the agent. */
export type Trail =
  /** `turn` is null for a slash command. */
  | { readonly kind: "recorded"; readonly turn: string | null }
  /** The agent will never take it. */
  | { readonly kind: "refused"; readonly cause: string }
  /** It went to a process that ended without it. */
  | { readonly kind: "lost" }
  /** Too early to tell. */
  | { readonly kind: "pending" }
  /** The agent is idle and hasn't recorded it. It is in the input box, or it isn't. */
  | { readonly kind: "in-box" | "unseen" }

/** Reads the worker again at each change, until the test passes or the time is up. */
export type Until = (
  isDone: (seen: Observation) => boolean,
  timeout: Duration.DurationInput,
) => Effect.Effect<Observation, SystemError, Observing>

type Act<A = void, E = never> = Effect.Effect<A, E | SystemError, Launching>

/** All that differs between modes, for one agent. Whatever acts needs the worker's lock. */
export interface WorkerRuntime {
  /** Starts the agent, if the mode keeps one running between turns. */
  readonly launch: (record: WorkerRecord, layout?: "auto" | "new") => Act<void, LaunchError>
  /** `closely`: also read a screen that signals no dialog. */
  readonly sense: (
    ledger: Ledger,
    panes: Effect.Effect<ReadonlyArray<Pane>, TerminalError>,
    closely: boolean,
  ) => Effect.Effect<Reading, SystemError, Sensing | TerminalBackend>
  /** Why it can't take such a message. */
  readonly objectionTo: (message: Pick<Outgoing, "command" | "args" | "newSession">) => string | undefined
  /** Whether a message can join a running turn. */
  readonly steers: boolean
  /** Notes an attempt in the outbox, then hands the message over. Does nothing while that isn't safe. */
  readonly deliver: (seen: Observation, message: Outgoing) => Act<void, LaunchError>
  readonly trail: (
    seen: Observation,
    message: Outgoing,
    attempt: Attempt,
  ) => Effect.Effect<Trail, SystemError, Agents | Folders>
  /** Submits or drops a message whose trail is `in-box`. */
  readonly emptyBox?: (seen: Observation, how: "submit" | "drop") => Act
  /** Whether a refusal can carry a reason. Otherwise that goes as the next message. */
  readonly takesReason?: boolean
  /** Carries out a decision in the open dialog. `steps` are the keys for it. */
  readonly answer: (seen: Observation, steps: ReadonlyArray<DialogStep>, decision: Decision) => Act<void, ControlError>
  /** Asks for the running turn's end, and gives the worker as it is once that has come or should have. */
  readonly interrupt: (seen: Observation, until: Until) => Act<Observation, ControlError>
  /** Ends what is left of an agent that has stopped, but nothing that it started to run on. */
  readonly endRemains?: (record: WorkerRecord) => Act
  /** Ends all of its processes. */
  readonly stop: (record: WorkerRecord) => Effect.Effect<void, SystemError, Agents | ProcessTracker | TerminalBackend>
}

export const hasLeft =
  (turn: string | null) =>
  ({ state, record }: Observation): boolean =>
    record.open_turn === null ? state !== "busy" && state !== "waiting" : record.open_turn !== turn

/** Ends what a worker has started. An adopted pane's shell is the user's, and stays. */
export const endProcesses = ({
  session_id,
  process,
  agent_process,
  adopted,
}: WorkerRecord): Effect.Effect<void, ProcessError, Agents | ProcessTracker> =>
  Effect.flatMap(
    ownership(session_id, [adopted ? null : process, agent_process].filter(Predicate.isNotNull)),
    (owner) => Effect.flatMap(ProcessTracker, ({ terminate }) => terminate(owner)),
  ).pipe(Effect.asVoid)

const LAST_LINES = 12

export const endOf = (text: string): string => text.trim().split("\n").slice(-LAST_LINES).join("\n").slice(-1000)

/** The end of what a program wrote to its standard error. */
export const lastWords = (path: string): Effect.Effect<string, FileError, FileReader> =>
  Effect.map(
    Effect.flatMap(FileReader, (files) => files.readText(path)),
    (text = "") => endOf(text),
  )
