import type {
  AgentSessionScanError,
  Conversation,
  FileError,
  InvalidInputError,
  MachineError,
  Message,
  SessionNotFoundError,
} from "@muster/contracts"
import { Context, type Effect, type Stream } from "effect"

/**
 * A session id, a unique prefix or a tool call's `subagent`; or a transcript's path. A string is never taken for a
 * path, so it is safe to pass on from a remote caller. Another machine's is `id@machine`, or a path with `machine`.
 */
export type ConversationRef = string | { readonly path: string; readonly machine?: string | null }

/** Missing is `SessionNotFoundError`, unreadable is `FileError`, and a bad cursor or message id `InvalidInputError`. */
export type ConversationError =
  MachineError | SessionNotFoundError | FileError | InvalidInputError | AgentSessionScanError

export interface FollowOptions {
  /** From an earlier read, whatever its other options were: only the messages that are new or changed since. */
  readonly cursor?: string
  /** Only the last so many. */
  readonly last?: number
  /** A message id: leave out the messages before it. */
  readonly from?: string
}

/** Which messages to read. With none of these: all. */
export interface ReadOptions extends FollowOptions {
  /** A message id: leave out that message and those after it. With `last`, this pages backwards. */
  readonly before?: string
  /** Only the first so many. With `from`, this pages forwards. */
  readonly first?: number
  /**
   * Takes a long conversation's messages in batches, oldest first, and holds the read up until it returns. The result
   * then has only the messages after the last batch. It isn't used with `last`.
   */
  readonly onBatch?: (messages: ReadonlyArray<Message>) => Effect.Effect<void>
}

/** One message model for every agent's transcripts, also while they are being written. */
export class Conversations extends Context.Tag("muster/Conversations")<
  Conversations,
  {
    /** A transcript without messages reads as an empty conversation. */
    readonly read: (ref: ConversationRef, options?: ReadOptions) => Effect.Effect<Conversation, ConversationError>
    /** What `read` gives, at once, and then the new and changed messages as they are written. It never ends. */
    readonly follow: (ref: ConversationRef, options?: FollowOptions) => Stream.Stream<Conversation, ConversationError>
  }
>() {}
