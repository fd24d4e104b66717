import type { Conversation, Message } from "@muster/contracts"
import type { ConversationQuery } from "@muster/contracts/api/historyGroups"
import { Context, Effect, FiberMap, Layer, Record, Stream, SubscriptionRef } from "effect"
import {
  type ConversationError,
  type ConversationRef,
  Conversations,
  type ReadOptions,
} from "../history/Conversations.ts"
import { Machines } from "../machines/Machines.ts"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { latest } from "./latest.ts"
import { lastOf, readTail } from "./tail.ts"

/** More conversations than anyone has on screen. A reader whose own has dropped out gets it back by reading. */
export const MAX_WATCHED = 16

/** The messages kept of each, so that opening one at its end costs the same whatever its length. */
const TAIL = 50

export type Modified = Readonly<Record<string, bigint>>

/** Conversations for readers who stay: one watch per transcript tells all of them when to read on. */
export class LiveConversations extends Context.Tag("muster/LiveConversations")<
  LiveConversations,
  {
    /** Reads a session by id, even a worker's in another agent home, and watches it from there. */
    readonly read: (
      id: string,
      query: ConversationQuery & Pick<ReadOptions, "onBatch">,
    ) => Effect.Effect<Conversation, ConversationError>
    /** The modification time of each watched transcript, by the id that it was read with: now, and at each change. */
    readonly modified: Stream.Stream<Modified>
  }
>() {}

/** Follows transcripts on behalf of a server's readers. */
export const layerLiveConversations: Layer.Layer<LiveConversations, never, Conversations | Machines | SessionRegistry> =
  Layer.scoped(
    LiveConversations,
    Effect.gen(function* () {
      const conversations = yield* Conversations
      const registry = yield* SessionRegistry
      const machines = (yield* Machines).all
      const modified = yield* SubscriptionRef.make<Modified>({})
      const watches = yield* FiberMap.make<string>()
      /** Least recently read first. */
      const tails = new Map<string, Conversation | undefined>()

      const locateHere = (id: string): Effect.Effect<ConversationRef> =>
        Effect.match(registry.list, {
          onSuccess: (records) => {
            const path = records.findLast((record) => record.agent_session_id === id)?.transcript_path
            return path ? { path } : id
          },
          // History can be read without the log, whose trouble the fleet reports.
          onFailure: () => id,
        })

      /** The machines of the subagents that were seen in other machines' conversations. */
      const farSubagents = new Map<string, string>()
      const noteSubagents = (machine: string | undefined, messages: ReadonlyArray<Message>): void => {
        for (const { subagent } of messages.flatMap(({ toolCalls = [] }) => toolCalls))
          if (machine && subagent) farSubagents.set(subagent, machine)
      }

      const locate = (id: string): Effect.Effect<readonly [ConversationRef, machine?: string]> =>
        Effect.gen(function* () {
          const here = yield* locateHere(id)
          if (here !== id) return [here]
          const far = (yield* Effect.forEach(yield* machines, ({ lastSeen }) => lastSeen)).flat()
          const owner = far.find(({ sessionId }) => sessionId === id)
          const machine = owner?.machine ?? farSubagents.get(id)
          if (machine === undefined) return [id]
          return [owner?.transcriptPath ? { path: owner.transcriptPath, machine } : `${id}@${machine}`, machine]
        })

      const follow = (id: string, ref: ConversationRef, cursor: string): Effect.Effect<void> =>
        conversations.follow(ref, { cursor, last: 1 }).pipe(
          Stream.runForEach(({ conversationMtimeNs }) =>
            SubscriptionRef.update(modified, Record.set(id, conversationMtimeNs)),
          ),
          // Readers find that it is no longer watched, read it again, and get the error themselves.
          Effect.ignore,
          Effect.ensuring(SubscriptionRef.update(modified, (all) => Record.remove(all, id))),
          Effect.interruptible,
        )

      return LiveConversations.of({
        modified: latest(modified),
        read: Effect.fn("LiveConversations.read")(function* (id, query) {
          const [ref, machine] = yield* locate(id)
          const { last = Infinity, onBatch, ...range } = query
          const noted: typeof onBatch =
            onBatch &&
            ((batch) => {
              noteSubagents(machine, batch)
              return onBatch(batch)
            })
          const fromTail = last <= TAIL && Object.values(range).every((value) => value === undefined)
          const conversation = yield* fromTail
            ? Effect.provideService(readTail(ref, TAIL, tails.get(id)), Conversations, conversations)
            : conversations.read(ref, { ...query, onBatch: noted })
          noteSubagents(machine, conversation.messages)

          const tail = fromTail ? conversation : tails.get(id)
          tails.delete(id)
          tails.set(id, tail)
          yield* FiberMap.run(watches, id, follow(id, ref, conversation.cursor), { onlyIfMissing: true })
          for (const oldest of [...tails.keys()].slice(0, -MAX_WATCHED)) {
            tails.delete(oldest)
            yield* FiberMap.remove(watches, oldest)
          }
          return lastOf(conversation, last)
        }),
      })
    }),
  )
