import type {
  Adoptable,
  AgentSessionScanError,
  AnswerOptions,
  CloseOptions,
  CloseResult,
  CursorPrunedError,
  DeliveryError,
  DenyOptions,
  EventLogError,
  DiffOptions,
  EventOptions,
  FileError,
  InvalidInputError,
  LaunchError,
  ListOptions,
  LogEvent,
  MachineError,
  NameTakenError,
  ProcessError,
  ResumeOptions,
  SendOptions,
  SendResult,
  SettingsError,
  SpawnOptions,
  SpawnRequest,
  SpawnResult,
  TerminalError,
  TooManyWorkersError,
  UsageReport,
  WaitOptions,
  WaitResult,
  Worker,
  WorkerEvents,
  WorkerNotFoundError,
  WorkerStateError,
  WorkerUsageOptions,
  WorkerWaitingError,
  WorktreeError,
} from "@muster/contracts"
import { Context, type Effect, type Scope, type Stream } from "effect"
import type { EventQuery } from "../log/EventLog.ts"

/** This machine or another let muster down: any method of `Workers` can fail with one of these. */
export type SystemError = EventLogError | FileError | MachineError | ProcessError | SettingsError | TerminalError
/** How a call that names a worker can fail. */
export type LookupError = SystemError | WorkerNotFoundError
/** How a call that acts on a worker can fail. */
export type ControlError = LookupError | InvalidInputError | WorkerStateError | WorkerWaitingError | DeliveryError
/** How starting a worker can fail. */
export type SpawnError = ControlError | LaunchError | NameTakenError | TooManyWorkersError | WorktreeError

export type ReplyOptions = Omit<SpawnOptions, "key">

export interface ForegroundWorker {
  readonly worker: Worker
  readonly exitCode: Effect.Effect<number>
}

/** What callers do with workers. `ref` is a name, an id, a unique id prefix or a terminal id. */
export class Workers extends Context.Tag("muster/Workers")<
  Workers,
  {
    /** Returns once the agent is ready or needs a person. A failure leaves nothing behind. */
    readonly spawn: (request?: SpawnRequest, options?: SpawnOptions) => Effect.Effect<SpawnResult, SpawnError>
    /** Runs an agent on the caller's own terminal, as a worker that is closed with the scope. */
    readonly spawnForeground: (request: SpawnRequest) => Effect.Effect<ForegroundWorker, SpawnError, Scope.Scope>
    /** Delivers exactly once and in order, even if the caller exits. Types nothing into a dialog. */
    readonly send: (ref: string, text: string, options?: SendOptions) => Effect.Effect<SendResult, ControlError>
    /** Waits as `send` does with `wait`, for a message that any process sent. */
    readonly awaitReply: (
      ref: string,
      messageId: string,
      options?: Pick<ReplyOptions, "timeout">,
    ) => Effect.Effect<SendResult, ControlError>
    /** Takes messages out of the queue, unless they are on their way. Their texts are kept in the worker's folder. */
    readonly withdraw: (ref: string, messageIds: ReadonlyArray<string> | "all") => Effect.Effect<Worker, ControlError>
    /** All of a queued message, of which the worker has only a preview. */
    readonly queuedText: (ref: string, messageId: string) => Effect.Effect<string, ControlError>
    /** Continues a worker whose last turn failed, was cut off or was limited, resuming it if need be. Null for any other. */
    readonly retry: (ref: string) => Effect.Effect<Worker | null, SpawnError>
    /**
     * Delivers a worker's queued messages as it becomes idle, unless another process is at it. The runner calls this.
     * For `-` it watches the whole home instead, while there are notices to give or limits to wait out.
     */
    readonly drain: (ref: string) => Effect.Effect<void, LookupError>
    /**
     * Waits until the workers are idle with nothing queued, or are stopped or closed: check each one's `state`.
     * `"all"` is every worker that runs; with `any`, every one that hasn't finished yet.
     */
    readonly wait: (
      refs: ReadonlyArray<string> | "all",
      options?: WaitOptions,
    ) => Effect.Effect<WaitResult, LookupError>
    /** Reconciled with the machine; those that need a person come first. Logs each change that it is the first to see. */
    readonly list: (options?: ListOptions) => Effect.Effect<ReadonlyArray<Worker>, SystemError>
    /** What `list` gives, at once and then at each change. While it runs, so does the `notify` command. */
    readonly watch: (options?: ListOptions) => Stream.Stream<ReadonlyArray<Worker>, SystemError>
    readonly get: (ref: string) => Effect.Effect<Worker, LookupError>
    /** The pane's visible text, without escape sequences. */
    readonly screen: (ref: string) => Effect.Effect<string, ControlError>
    /** Shows the pane to the person at the caller's terminal. */
    readonly attach: (ref: string) => Effect.Effect<void, ControlError>
    /** An empty text clears the note. */
    readonly note: (ref: string, text: string) => Effect.Effect<Worker, ControlError>
    /** Ends the running turn, and returns once it has ended. With no turn running it does nothing. */
    readonly interrupt: (ref: string) => Effect.Effect<Worker, ControlError>
    /** Allows the request once, never "always", and confirms that it took. With no dialog open it types nothing. */
    readonly approve: (ref: string, options?: AnswerOptions) => Effect.Effect<Worker, ControlError>
    /** Refuses the request, which ends the turn unless it carries a reason. With no dialog open it types nothing. */
    readonly deny: (ref: string, options?: DenyOptions) => Effect.Effect<Worker, ControlError>
    /** Answers a question with an option's number or label, or with words of your own. */
    readonly answer: (ref: string, text: string, options?: AnswerOptions) => Effect.Effect<Worker, ControlError>
    /** Ends all of its processes, and removes its worktree unless that would lose work. Can be repeated. */
    readonly close: (ref: string, options?: CloseOptions) => Effect.Effect<CloseResult, ControlError | WorktreeError>
    /** Restarts a stopped or closed worker in its current session. Messages still queued then go. */
    readonly resume: (ref: string, options?: ResumeOptions) => Effect.Effect<Worker, SpawnError>
    /** The agents in panes that are not workers. */
    readonly discover: Effect.Effect<ReadonlyArray<Adoptable>, SystemError>
    /** Makes the agent in a pane a full worker, without typing into it. */
    readonly adopt: (terminalId: string, options?: { readonly name?: string }) => Effect.Effect<Worker, SpawnError>
    /** A unified diff of its directory against its worktree's base, or else against HEAD. */
    readonly diff: (ref: string, options?: DiffOptions) => Effect.Effect<string, LookupError | WorktreeError>
    /** The directory that it works in, on its own machine. It fails if that is gone. */
    readonly directory: (ref: string) => Effect.Effect<string, LookupError | LaunchError>
    /** Runs a program there, on the caller's terminal and with the worker's `MUSTER_PORT`. Gives its exit code. */
    readonly exec: (ref: string, argv: ReadonlyArray<string>) => Effect.Effect<number, LookupError | LaunchError>
    /** Its tokens and cost, subagents included, at its own machine's prices. By default a row is a model. */
    readonly usage: (
      ref: string,
      options?: WorkerUsageOptions,
    ) => Effect.Effect<UsageReport, LookupError | AgentSessionScanError>
    /** What happened to workers, in order of time, after logging the turns that ended while no muster process ran. */
    readonly events: (
      query?: EventOptions & Pick<EventQuery, "onBatch">,
    ) => Effect.Effect<WorkerEvents, SystemError | CursorPrunedError>
    /** What `events` gives, then each later one. Those of a machine that was out of reach come when it is back. */
    readonly followEvents: (
      query?: Omit<EventOptions, "limit">,
    ) => Stream.Stream<LogEvent, SystemError | CursorPrunedError>
  }
>() {}
