import { type Conversation, mergeMessages } from "@muster/contracts"
import { Effect } from "effect"
import { type ConversationError, type ConversationRef, Conversations } from "../history/Conversations.ts"

export const lastOf = (conversation: Conversation, count: number): Conversation => {
  const dropped = Math.max(0, conversation.messages.length - count)
  return { ...conversation, messages: conversation.messages.slice(dropped), earlier: conversation.earlier + dropped }
}

/** A conversation's last `size` messages. Given the tail as it was, this reads only what has been written since. */
export const readTail = (
  ref: ConversationRef,
  size: number,
  before: Conversation | undefined,
): Effect.Effect<Conversation, ConversationError, Conversations> =>
  Effect.gen(function* () {
    const { read } = yield* Conversations
    if (before === undefined) return yield* read(ref, { last: size })
    const news = yield* read(ref, { cursor: before.cursor, from: before.messages[0]?.id, last: size })
    if (news.reset) return yield* read(ref, { last: size })
    const leavesGap = news.messages.length > 0 && news.earlier > before.earlier + before.messages.length
    if (leavesGap) return news
    return lastOf({ ...news, messages: mergeMessages(before.messages, news.messages), earlier: before.earlier }, size)
  })
