import { type Conversation, mergeMessages } from "@muster/contracts"

/** Fills any screen, and is quick to draw. */
export const PAGE = 50

/** The most messages on the page at once, so that scrolling costs the same in a conversation of any length. */
export const MAX_SHOWN = 6 * PAGE

/** The stretch of a conversation that is on the page. */
export interface Excerpt extends Pick<Conversation, "messages" | "earlier" | "conversationMtimeNs" | "skippedLines"> {
  /** Null while later messages are left out. */
  readonly cursor: string | null
}

/** From an answer to `first: PAGE`, which reached the end if it isn't full. */
export const startingAt = (page: Conversation): Excerpt => ({
  ...page,
  cursor: page.messages.length < PAGE ? page.cursor : null,
})

export const withLater = (excerpt: Excerpt, later: Excerpt, limit = MAX_SHOWN): Excerpt => {
  const messages = mergeMessages(excerpt.messages, later.messages)
  const dropped = Math.max(0, messages.length - limit)
  return { ...later, messages: messages.slice(dropped), earlier: excerpt.earlier + dropped }
}

export const withEarlier = (excerpt: Excerpt, page: Conversation): Excerpt => {
  const messages = mergeMessages(page.messages, excerpt.messages)
  const cursor = messages.length > MAX_SHOWN ? null : excerpt.cursor
  return { ...excerpt, messages: messages.slice(0, MAX_SHOWN), earlier: page.earlier, cursor }
}
