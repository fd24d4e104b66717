import type { Conversation } from "@muster/contracts"
import { Effect, Stream } from "effect"
import { type ConversationError, Conversations, type FollowOptions } from "../history/Conversations.ts"
import { type LookupError, Workers } from "./Workers.ts"

/**
 * Follows a worker's conversation from one session to the next, as after `/clear`. It gives nothing until the worker
 * has a transcript. `options` apply to the transcript that it has now; each later one comes whole, with `reset`.
 */
export const followWorker = (
  ref: string,
  options: FollowOptions = {},
): Stream.Stream<Conversation, ConversationError | LookupError, Conversations | Workers> =>
  Stream.unwrap(
    Effect.gen(function* () {
      const workers = yield* Workers
      const conversations = yield* Conversations
      const { id, transcriptPath, machine } = yield* workers.get(ref)
      const later = Stream.map(
        workers.watch({ all: true, machine }),
        (all) => all.find((it) => it.id === id)?.transcriptPath,
      )
      const followPath = ([path, turn]: [string, number]): Stream.Stream<Conversation, ConversationError> =>
        conversations
          .follow({ path, machine }, turn === 0 && transcriptPath !== null ? options : {})
          .pipe(Stream.mapAccum(turn > 0, (reset, update) => [false, reset ? { ...update, reset } : update]))
      return Stream.concat(Stream.make(transcriptPath), later).pipe(
        Stream.filter((path) => typeof path === "string"),
        Stream.changes,
        Stream.zipWithIndex,
        Stream.flatMap(followPath, { switch: true }),
      )
    }),
  )
