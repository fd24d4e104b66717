import type { FileSystem, Path } from "@effect/platform"
import type {
  Evidence,
  FailureCause,
  FileError,
  LaunchError,
  ProcessError,
  ProcessIdentity,
  Reply,
  ToolRequest,
  UsageWindow,
  WaitingFor,
  WorkerMode,
  WorkerRecord,
} from "@muster/contracts"
import type { Effect } from "effect"
import type { FileReader } from "../system/FileReader.ts"
import type { LocalHttp } from "../system/LocalHttp.ts"
import type { ProcessInfo, ProcessTracker } from "../system/ProcessTracker.ts"
import type { Key } from "../system/TerminalBackend.ts"
import type { JsonObject } from "./json.ts"
import type { Row } from "./menus.ts"
import type { InputBox, Screen } from "./screen.ts"

/** Names a worker's folder to the agent's hooks, so that no path is spliced into their command. */
export const FOLDER_VARIABLE = "MUSTER_WORKER_DIR"

export type Lookup<A, R = LocalHttp> = Effect.Effect<
  A,
  FileError | ProcessError,
  FileReader | ProcessTracker | Path.Path | R
>

export interface LaunchSpec {
  readonly mode: WorkerMode
  readonly cwd: string
  readonly folder: string
  /** The agent's own folder. */
  readonly home: string
  readonly sessionId: string | null
  /** The session has a transcript to go on from. */
  readonly resumes: boolean
  readonly model: string | undefined
  readonly skipPermissions: boolean
  readonly args: ReadonlyArray<string>
}

export interface PendingCall extends ToolRequest {
  readonly id: string
}

/** What one transcript record says about turns. Only `started`, `prompt`, `output` and `call` open one. */
export type Signal =
  /** A new turn: one that is still open is over. */
  | { readonly kind: "started" }
  | { readonly kind: "prompt"; readonly text: string }
  /** `final`: the model has nothing more to say. Texts of one `response` join. */
  | { readonly kind: "output"; readonly text?: string; readonly response?: string; readonly final?: boolean }
  | { readonly kind: "call"; readonly call: PendingCall }
  | { readonly kind: "result"; readonly id: string; readonly denied?: boolean }
  /** A subagent was started, and may outlast the turn. */
  | { readonly kind: "delegated" }
  /** Background work has reported. The model may go on, or the agent may only have noted it. */
  | { readonly kind: "woken" }
  /** `background`: subagents still run, so the turn isn't over yet. */
  | {
      readonly kind: "ended"
      readonly outcome: Reply["outcome"]
      readonly text?: string
      readonly background?: boolean
      /** Why it failed. Without one, muster goes by the error's text. */
      readonly cause?: FailureCause
      /** When a `limit` ends. */
      readonly resetsAt?: string | null
    }
  | { readonly kind: "windows"; readonly windows: ReadonlyArray<UsageWindow> }
  /** The agent will go on by itself once its usage limit has reset. */
  | { readonly kind: "armed" }

export interface SessionLocation {
  readonly id: string
  /** Undefined until the agent has written it. */
  readonly transcriptPath: string | undefined
}

/** An agent found among a pane's processes. */
export interface Located {
  readonly process: ProcessIdentity
  readonly home: string
  readonly cwd: string
  readonly sessionId: string | null
  /** Why muster can't watch it. */
  readonly obstacle?: string
}

export interface Probe {
  readonly record: WorkerRecord
  readonly process: ProcessIdentity
  readonly home: string
  /** The worker's own folder. */
  readonly folder: string
  /** The pane's title, if there is a pane. */
  readonly title: string | undefined
  /** Spend more to be sure of the session: someone is about to act on the worker. */
  readonly closely: boolean
}

/** What a running agent says of itself now. */
export interface Live {
  readonly state: "starting" | "busy" | "waiting" | "idle" | "unknown"
  readonly evidence: Evidence
  /** Epoch milliseconds. Given only by an agent whose idle state can end a turn that its transcript leaves open. */
  readonly since?: number
  readonly session?: SessionLocation
  /** The pane shows another conversation than the worker's, so nothing on its screen is the worker's. */
  readonly elsewhere?: string
  /** What it waits for, from an agent that tells it whole. No screen is then read for it. */
  readonly dialog?: Dialog
  /** Files that change with this state. */
  readonly watch?: ReadonlyArray<string>
}

/** `steer` gives the next key for where the menu's cursor is, until it gives none. Each is seen to take before the next. */
export type DialogStep =
  | { readonly steer: (cursor: Row) => Key | undefined }
  | { readonly paste?: string; readonly keys: ReadonlyArray<Key> }
  /** An answer that takes no key. */
  | { readonly act: Effect.Effect<unknown, FileError | ProcessError, FileSystem.FileSystem | LocalHttp> }

export interface Dialog extends Omit<WaitingFor, "requestId" | "answers" | "takesWords"> {
  /** Tells this dialog from the next. */
  readonly identity: string
  /** Records that are about to be written may show it to be another request, so it is reported only if it lasts. */
  readonly isDoubtful?: boolean
  /** It asks only whether the session is open elsewhere. A launch approves it once muster has seen that it isn't. */
  readonly doubtsSession?: boolean
  /** Epoch milliseconds, where the agent says. It didn't open before then. */
  readonly openedAt?: number
  /** The id of the call that it asks about. With it, a denial reads as one even if the agent records only an abort. */
  readonly callId?: string
  readonly approve?: ReadonlyArray<DialogStep>
  readonly deny?: ReadonlyArray<DialogStep>
  /** Picks options by index. Undefined if the dialog can't take that many. */
  readonly choose?: (indexes: ReadonlyArray<number>) => ReadonlyArray<DialogStep> | undefined
  /** Answers in free words. One that is `multiple` may get options to pick as well. */
  readonly write?: (text: string, indexes?: ReadonlyArray<number>) => ReadonlyArray<DialogStep>
}

export interface DialogView {
  readonly screen: Screen
  /** The input box, if the screen has it though the agent says that it waits. */
  readonly box: InputBox | undefined
  readonly live: Live
  /** The open turn's tool calls that have no result yet, oldest first. */
  readonly pending: ReadonlyArray<PendingCall>
  readonly folder: string
  readonly transcriptPath: string | null
  /** Those that were written to in this turn. */
  readonly subagentTranscripts: Lookup<ReadonlyArray<string>>
}

/** How one agent process is worked, as its user has set it up and left it. The texts say what a person should do. */
export interface Controls {
  /** Undefined if no key that muster can press is bound to it. */
  readonly submit: ReadonlyArray<Key> | undefined
  readonly interrupt: ReadonlyArray<Key> | undefined
  /** Moves a draft out of the box, and back. */
  readonly stash?: ReadonlyArray<Key>
  /** Escape closes the open dialog, and the turn goes on. */
  readonly outlastsDialog?: boolean
  /** Any key would now go to another conversation, or to a view of this one. */
  readonly elsewhere?: string
  /** Keys reach the conversation, but a message can't be typed. */
  readonly obstacle?: string
}

export interface Composing {
  /** Free of control characters. */
  readonly text: string
  readonly isCommand: boolean
  /** A turn is running, so a dialog may open at any moment. */
  readonly steers: boolean
  /** How long the agent has been idle, or busy if it `steers`. */
  readonly stateMs: number
  readonly submit: ReadonlyArray<Key>
  readonly stash: ReadonlyArray<Key> | undefined
  readonly box: InputBox
  /** The marker of a draft that was set aside for this message, by a process that got no further. */
  readonly setAside: string | undefined
  readonly screen: Screen
}

export interface Keystrokes {
  /** Moves a person's draft out of the box. */
  readonly setAside: ReadonlyArray<Key>
  readonly paste: string
  readonly submit: ReadonlyArray<Key>
  /** Brings the draft back, once the box is empty again. */
  readonly bringBack?: ReadonlyArray<Key>
}

export interface HeadlessOutput {
  readonly sessionId: string | undefined
  /** The model's latest words, for an agent whose verdict doesn't repeat them. */
  readonly said?: string
  /** Undefined if the output has no verdict on the turn. */
  readonly reply: Reply | undefined
  readonly windows?: ReadonlyArray<UsageWindow>
}

export type Arguments = Effect.Effect<
  ReadonlyArray<string>,
  LaunchError | FileError,
  FileSystem.FileSystem | FileReader | LocalHttp | Path.Path
>

/** What follows the agent's program on its command line. */
export type LaunchArguments = (spec: LaunchSpec) => ReadonlyArray<string> | Arguments

/** Following a running session in its transcript, whatever the worker's mode. */
export interface AgentTurns {
  /** Whether muster can choose a new session's id, given the user's arguments. */
  readonly takesSessionId: (args: ReadonlyArray<string>) => boolean
  /** Looks first where a session of `cwd` would be. One that was resumed there keeps its file where it began. */
  readonly findTranscript: (home: string, cwd: string, sessionId: string) => Lookup<string | undefined>
  /** The files that a session's subagents write to. `root` is the agent's process, or one above it. */
  readonly subagentTranscripts: (transcriptPath: string, root: ProcessIdentity) => Lookup<ReadonlyArray<string>, never>
  /** Whether any live process holds the session. */
  readonly isOpen: (home: string, sessionId: string) => Lookup<boolean>
  readonly signals: (record: JsonObject) => ReadonlyArray<Signal>
  /** The last worktree of its own that it moved into after the byte `from`. Null if it left one, undefined if neither. */
  readonly enteredWorktree?: (transcriptPath: string, from: number) => Lookup<string | null | undefined>
}

/** Working a terminal UI through a channel of the agent's own, so that no key is ever pressed. */
export interface Remote {
  /** Finds or makes the session that a message goes to. Nothing is sent until `send` is run. */
  readonly prepare: (
    probe: Probe,
    text: string,
  ) => Effect.Effect<
    { readonly session: SessionLocation; readonly send: Effect.Effect<unknown, ProcessError, LocalHttp> },
    LaunchError | FileError | ProcessError,
    FileReader | LocalHttp | ProcessTracker | Path.Path
  >
  readonly interrupt: (probe: Probe) => Lookup<void>
}

/** Running the agent's own terminal UI, in a pane or in the foreground. */
export interface AgentTerminal {
  readonly launchArguments: LaunchArguments
  /** What follows those arguments to start it with a prompt. Default: `--` and the prompt. */
  readonly promptArguments?: (prompt: string) => ReadonlyArray<string>
  /** Those options of a command line that a resume should repeat: its model, permissions and tools, not its prompt. */
  readonly lastingOptions: (argv: ReadonlyArray<string>) => ReadonlyArray<string>
  /** Undefined until the agent is past its start-up dialogs. `tree` has parents first. `title` is that of a pane to adopt. */
  readonly locate: (tree: ReadonlyArray<ProcessInfo>, home: string, title?: string) => Lookup<Located | undefined>
  readonly sense: (probe: Probe) => Lookup<Live>
  /** The sessions that the worker moved to after its recorded one, oldest first. Works after a crash too. */
  readonly laterSessions: (record: WorkerRecord, home: string, folder: string) => Lookup<ReadonlyArray<SessionLocation>>
  /** Whether subagents that `sense` doesn't see are still at work. */
  readonly hasBackgroundWork?: (probe: Probe) => Lookup<boolean>
  /** For an agent that says it is idle before it can take a message: whether the screen shows it still starting. */
  readonly isLoading?: (screen: Screen) => boolean
  /** False if no message can safely join a running turn. */
  readonly steers?: boolean
  /** With this, muster types nothing: `inputBox`, `dialog` and `compose` need find nothing. */
  readonly remote?: Remote
  /** Undefined when a dialog or another view has taken its place. */
  readonly inputBox: (screen: Screen) => InputBox | undefined
  readonly dialog: (view: DialogView) => Lookup<Dialog | undefined>
  /** Default: Enter submits, Escape interrupts, and nothing is in the way. */
  readonly controls?: (probe: Probe, screen: Screen) => Lookup<Controls>
  /** Undefined when typing now could lose a draft or answer a dialog. */
  readonly compose: (composing: Composing) => Keystrokes | undefined
}

/** Running one process for each turn, which reads the message and prints a line of JSON for each thing that it does. */
export interface AgentHeadless {
  readonly launchArguments: LaunchArguments
  /** Whether a turn can be a slash command. */
  readonly takesCommands?: boolean
  /** A turn's standard input. Default: the message. */
  readonly input?: (text: string, isCommand: boolean) => string
  /** Matches the lines that it prints on a timer, which are no sign of life. */
  readonly heartbeat?: RegExp
  /** It prints nothing of an answer until that is whole, so its own use of the processor may be one coming. */
  readonly hidesStream?: boolean
  /** Folds one record of a turn's standard output into what is known. */
  readonly output: (known: HeadlessOutput, record: JsonObject) => HeadlessOutput
}
