import type { FailureCause, Reply, ToolRequest } from "@muster/contracts"
import type { LaunchArguments } from "./abilities.ts"
import type { Question } from "./dialogs.ts"
import type { JsonObject } from "./json.ts"

export type WireName = "acp" | "stream-json" | "app-server"

/** Running with no terminal, in a two-way exchange of JSON lines. Unlike `headless`, it can wait for a person. */
export interface AgentProtocol {
  /** An agent from outside speaks `acp`, the Agent Client Protocol. */
  readonly wire: WireName
  readonly launchArguments: LaunchArguments
  /** The arguments name the model, so the protocol need not. */
  readonly namesModel?: boolean
  /** It reports a failed turn as a reply that matches this. Its transcript then says whether it did fail. */
  readonly errorMark?: RegExp
  /** muster writes the conversation down, in `sessions/` of the agent's home. */
  readonly isTranscribed?: boolean
  /** How long it may stay silent as it starts, unless `agents.NAME.start_seconds` is set. Default: 15. */
  readonly startSeconds?: number
}

/** What a person makes of a request. A refusal without a reason ends the turn. */
export type Decision =
  | { readonly kind: "approve" }
  | { readonly kind: "deny"; readonly reason?: string }
  | { readonly kind: "choose"; readonly indexes: ReadonlyArray<number> }
  | { readonly kind: "write"; readonly words: string; readonly indexes?: ReadonlyArray<number> }

export type Request =
  /** `approves` is false if the agent offers no way to allow it just once. With `options`, it offers several. */
  | (ToolRequest & {
      readonly kind: "permission"
      readonly approves: boolean
      readonly options?: ReadonlyArray<string>
      /** As in a `Dialog`. */
      readonly callId?: string
      /** It comes from a call in the worker's own transcript, and doesn't say which. */
      readonly isOfOpenCall?: boolean
    })
  | (Question & { readonly kind: "question" })

export interface Prompt {
  readonly id: string
  readonly text: string
  readonly command?: boolean
}

/** The session that a wire is to open. */
export interface Opening {
  readonly cwd: string
  /** The session to go on with, if any. */
  readonly resume: string | null
  readonly model?: string
  /** What becomes of a request for permission. */
  readonly permissions: "ask" | "allow" | "refuse"
}

/** What a wire can do, and what it reports. */
export interface WireHost {
  readonly write: (record: JsonObject) => void
  /** It can take a prompt. `lasts`: another process could go on with the session. */
  readonly ready: (lasts: boolean) => void
  readonly session: (id: string) => void
  /** The agent has taken this message. */
  readonly heard: (id: string) => void
  /** `key` names the request to `withdraw`. Those that are open at once are shown one after another. */
  readonly ask: (key: unknown, request: Request, decided: (decision: Decision) => void) => void
  readonly withdraw: (key: unknown) => void
  /** A record for muster's own transcript. */
  readonly note: (record: JsonObject) => void
  readonly end: (reply: Reply) => void
  /** The agent is of no use. The words follow its name. */
  readonly fail: (why: string, cause?: FailureCause) => void
  readonly after: (ms: number, then: () => void) => void
}

/** muster's side of the exchange with one process. */
export interface Speaker {
  /** False if the record is no part of the protocol. */
  readonly receive: (record: JsonObject) => boolean
  readonly prompt: (message: Prompt) => void
  readonly steer?: (message: Prompt) => void
  readonly interrupt: () => void
  /** The process is going: note what is still held back. */
  readonly flush?: () => void
}

export interface Wire {
  readonly speak: (opening: Opening, link: WireHost) => Speaker
  /** Its agents are slow to start, so one is started with its worker, and kept for a while after a turn. */
  readonly lingers: boolean
  /** As for a headless agent. */
  readonly heartbeat?: RegExp
  /** A message can join a running turn, and a refusal can carry a reason. */
  readonly steers: boolean
}

/** Asks the questions of one request in turn. `done` gets the labels or words chosen for each. */
export const askEach = (
  link: WireHost,
  key: unknown,
  [question, ...rest]: ReadonlyArray<Question>,
  done: (answers: ReadonlyArray<ReadonlyArray<string>>) => void,
  denied: (reason: string | undefined) => void,
): void => {
  if (question === undefined) return done([])
  link.ask(key, { ...question, kind: "question" }, (decision) => {
    if (decision.kind === "deny") return denied(decision.reason)
    const indexes = decision.kind === "approve" ? [] : (decision.indexes ?? [])
    const chosen = indexes.flatMap((at) => question.options[at] ?? [])
    const answer = decision.kind === "write" ? [...chosen, decision.words] : chosen
    askEach(link, key, rest, (later) => done([answer, ...later]), denied)
  })
}
