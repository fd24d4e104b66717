import type { Conversation } from "@muster/contracts"
import type { ConversationQuery } from "@muster/contracts/api/historyGroups"
import { Effect, Either } from "effect"
import { api, call, type Request } from "../api/client.ts"
import { makeStore, type Store } from "../lib/store.ts"
import { connections, transcripts } from "../live/state.ts"
import { type Excerpt, MAX_SHOWN, PAGE, startingAt, withEarlier, withLater } from "./excerpt.ts"

/** How often to ask while the server isn't watching the transcript: it may not exist yet, or others took its turn. */
const UNWATCHED_POLL_MS = 2000

export interface Reader {
  readonly state: Store<{ readonly value?: Excerpt; readonly error?: string }>
  /** Opens it and keeps it current, until the function that this returns is called. */
  readonly follow: () => () => void
  readonly showEarlier: () => void
  readonly showLater: () => void
  readonly showStart: () => void
  readonly showEnd: () => void
  /** Old messages make way for new ones only while nobody is reading them. */
  readonly setAtEnd: (atEnd: boolean) => void
}

type Move = (excerpt: Excerpt | undefined) => Request<Excerpt>

/** Reads a conversation a page at a time, from its end or from the message `target`. */
export const makeReader = (id: string, target: string | undefined): Reader => {
  const state: Reader["state"] = makeStore({})
  const read = (urlParams: ConversationQuery): Request<Conversation> =>
    api.sessions.conversation({ path: { id }, urlParams })
  let atEnd = true

  const start: Move = () => Effect.map(read({ first: PAGE }), startingAt)
  const end: Move = () => read({ last: PAGE })
  const open = (): Request<Excerpt> =>
    target === undefined
      ? end(undefined)
      : Effect.zipWith(
          Effect.map(read({ from: target, first: PAGE }), startingAt),
          read({ before: target, last: PAGE }),
          withEarlier,
        )
  const earlier: Move = (excerpt) =>
    excerpt
      ? Effect.map(read({ before: excerpt.messages[0]?.id, last: PAGE }), (page) => withEarlier(excerpt, page))
      : open()
  const later: Move = (excerpt) =>
    excerpt
      ? Effect.map(read({ from: excerpt.messages.at(-1)?.id, first: PAGE }), (page) =>
          withLater(excerpt, startingAt(page)),
        )
      : open()
  const catchUp: Move = (excerpt) => {
    if (excerpt === undefined) return open()
    if (excerpt.cursor === null) return Effect.succeed(excerpt)
    return Effect.flatMap(read({ cursor: excerpt.cursor, from: excerpt.messages[0]?.id }), (news) =>
      news.reset ? end(excerpt) : Effect.succeed(withLater(excerpt, news, atEnd ? MAX_SHOWN : Infinity)),
    )
  }

  // Steps run one at a time, each on the result of the last, and one that is waiting isn't queued again.
  const waiting = new Set<Move>()
  let running = Promise.resolve()
  const take = (move: Move): void => {
    if (waiting.has(move)) return
    waiting.add(move)
    running = running.then(async () => {
      waiting.delete(move)
      const { value } = state.get()
      // A cursor or message id that is refused belongs to a transcript that has been replaced.
      const outcome = await call(
        Effect.catchIf(
          move(value),
          ({ _tag }) => _tag === "InvalidInputError",
          () => end(value),
        ),
      )
      state.set(Either.isRight(outcome) ? { value: outcome.right } : { value, error: outcome.left.message })
    })
  }

  const follow = (): (() => void) => {
    const readOn = (): void => take(catchUp)
    const stops = [
      connections.subscribe(readOn),
      transcripts.subscribe(() => {
        const modified = transcripts.get()[id]
        if (modified !== undefined && modified !== state.get().value?.conversationMtimeNs) readOn()
      }),
    ]
    const timer = setInterval(() => {
      if (!document.hidden && (state.get().error || transcripts.get()[id] === undefined)) readOn()
    }, UNWATCHED_POLL_MS)
    readOn()
    return () => {
      stops.forEach((stop) => stop())
      clearInterval(timer)
    }
  }

  return {
    state,
    follow,
    showEarlier: () => take(earlier),
    showLater: () => take(later),
    showStart: () => take(start),
    showEnd: () => take(end),
    setAtEnd: (value) => void (atEnd = value),
  }
}
