import { type Conversation, type Message, subjectOf } from "@muster/contracts"
import { Effect } from "effect"
import { Conversations } from "../history/Conversations.ts"
import { FileReader } from "../system/FileReader.ts"
import { readTail } from "./tail.ts"

/** More than the widest row shows. */
const MAX_LENGTH = 200

/** Enough to reach past a stretch of bare thinking. */
const LOOK_BACK = 4

const wordsOf = ({ content, toolCalls, withdrawn }: Message): string => {
  if (withdrawn) return ""
  const call = toolCalls?.at(-1)
  if (content.trim() !== "" || call === undefined) return content
  const subject = subjectOf(call.input)
  return subject === undefined ? call.name : `${call.name}: ${subject}`
}

/** The start of the newest message that says anything, on one line and without Markdown's marks. */
export const lastWordsOf = (messages: ReadonlyArray<Message>): string | null => {
  const words = messages.map(wordsOf).findLast((text) => text.trim() !== "")
  if (words === undefined) return null
  const line = words.slice(0, MAX_LENGTH * 4).replace(/^#+ |^```.*|\*\*|`/gm, "")
  return [...line.replace(/\s+/g, " ").trim()].slice(0, MAX_LENGTH).join("")
}

interface Known {
  readonly tail: Conversation
  readonly words: string | null
}

export interface LastWords {
  /** As of the last refresh. */
  readonly of: (path: string | null) => string | null
  /** Reads those of the transcripts that changed, and forgets all others. */
  readonly refresh: (paths: ReadonlyArray<string>) => Effect.Effect<void>
}

export const makeLastWords: Effect.Effect<LastWords, never, Conversations | FileReader> = Effect.gen(function* () {
  const conversations = yield* Conversations
  const files = yield* FileReader
  let known = new Map<string, Known | undefined>()

  const look = (path: string): Effect.Effect<Known | undefined> =>
    Effect.gen(function* () {
      const [before, mtimeNs] = [known.get(path), yield* files.mtimeNs(path)]
      if (mtimeNs === undefined || mtimeNs === before?.tail.conversationMtimeNs) return before
      const tail = yield* readTail({ path }, LOOK_BACK, before?.tail)
      return { tail, words: lastWordsOf(tail.messages) }
      // A row does without last words. Opening the conversation shows why it can't be read.
    }).pipe(
      Effect.provideService(Conversations, conversations),
      Effect.orElseSucceed(() => undefined),
    )

  return {
    of: (path) => (path === null ? null : (known.get(path)?.words ?? null)),
    refresh: (paths) =>
      Effect.map(Effect.forEach(paths, look), (found) => {
        known = new Map(paths.map((path, at) => [path, found[at]]))
      }),
  }
})
