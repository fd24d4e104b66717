import type { Conversation, FileError } from "@muster/contracts"
import { Deferred, Effect, Exit, Option, Stream } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { readerOf } from "../../agents/histories.ts"
import { type FileInfo, FileReader } from "../../system/FileReader.ts"
import { stampOf } from "../../system/stamp.ts"
import type { ConversationError, ConversationRef, FollowOptions } from "../Conversations.ts"
import type { HistoryBase } from "../scan/inventory.ts"
import { infoOf, open, readTranscript } from "./read.ts"
import { openTranscript, type Transcript } from "./transcript.ts"

/** For file systems that report no changes. */
const POLL = "500 millis"
/** Finding out that a session has moved to another file takes a listing, so it is done only every so many polls. */
const POLLS_PER_SEARCH = 6

interface Followed {
  readonly transcript: Transcript
  /** From before the last read, so that no write is missed. */
  readonly info: FileInfo
  readonly last: Conversation
}

/** True as soon as the file differs from `info`; false if it doesn't for one poll. */
const changes = (path: string, info: FileInfo): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const hint = yield* Deferred.make<void>()
    const differs = Effect.map(files.stat(path), (now) => now !== undefined && stampOf(now) !== stampOf(info))
    yield* files.watch([path], () => Deferred.unsafeDone(hint, Exit.void))
    if (yield* differs) return true
    yield* Effect.timeoutOption(hint, POLL)
    return yield* differs
  }).pipe(Effect.scoped)

/** Waits until there is something to read, and gives the path where: a session may be rewound or archived. */
const nextPath = (
  { transcript: { file }, info }: Followed,
  mayMove: boolean,
): Effect.Effect<string, FileError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { current } = yield* readerOf(file)
    for (let polls = 1; !(yield* changes(file.path, info)); polls++) {
      const path = mayMove && current && polls % POLLS_PER_SEARCH === 0 ? yield* current(file) : undefined
      if (path !== undefined && path !== file.path) return path
    }
    return file.path
  })

const readFrom = (
  transcript: Transcript,
  options: FollowOptions,
): Effect.Effect<Followed, ConversationError, HistoryBase> =>
  Effect.all({
    transcript: Effect.succeed(transcript),
    info: infoOf(transcript.file.path),
    last: readTranscript(transcript, options),
  })

const advance = (followed: Followed, mayMove: boolean): Effect.Effect<Followed, ConversationError, HistoryBase> =>
  Effect.gen(function* () {
    const { transcript, last } = followed
    const path = yield* nextPath(followed, mayMove)
    const { cursor } = last
    if (path === transcript.file.path && transcript.head !== undefined) {
      const next = yield* readFrom(transcript, { cursor })
      if (!next.last.reset) return next
    }
    // What was known of the file's head no longer holds, or it had none yet.
    const { file } = transcript
    // A subagent may share its path with its session.
    const reopened = path === file.path && file.parent !== undefined ? openTranscript(file) : open({ path })
    return yield* readFrom(yield* reopened, { cursor })
  })

const hasNews = (before: Conversation, after: Conversation): boolean =>
  after.messages.length > 0 || after.reset === true || after.skippedLines !== before.skippedLines

export const follow = (
  ref: ConversationRef,
  options: FollowOptions,
): Stream.Stream<Conversation, ConversationError, HistoryBase> => {
  const step = (
    state: Followed | undefined,
  ): Effect.Effect<Option.Option<[Conversation, Followed]>, ConversationError, HistoryBase> =>
    Effect.gen(function* () {
      let next = state ?? (yield* readFrom(yield* open(ref), options))
      while (state !== undefined && (next === state || !hasNews(state.last, next.last))) {
        next = yield* advance(next, typeof ref === "string")
      }
      return Option.some([next.last, next])
    })
  return Stream.unfoldEffect(undefined, step)
}
