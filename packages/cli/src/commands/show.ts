import { Conversation, explain, Message } from "@muster/contracts"
import { type ConversationRef, Conversations, type ReadOptions } from "@muster/core"
import { layerHistory } from "@muster/node/history"
import { Effect, Stream } from "effect"
import { type ConversationStyle, makeRenderer } from "../output/conversation.ts"
import { type Failure, jsonInParts, type OutputOptions, type Parts, print, remark, runCommand } from "../output/run.ts"
import { plural } from "../output/text.ts"

export interface ShowOptions extends OutputOptions, ConversationStyle, ReadOptions {}

type Updates = Stream.Stream<Conversation, Failure, Conversations>

const isPath = (ref: string): boolean => /\/|\.jsonl(\.zst)?$/.test(ref)

/** Shorter than this, a name such as `db` or `face` could begin a session's id by chance. */
const SURE_PREFIX = 8

const ofSession = (ref: ConversationRef, options: ShowOptions): Updates =>
  Stream.flatMap(Conversations, ({ follow, read }) => (options.follow ? follow(ref, options) : read(ref, options)))

const ofWorker = (ref: string, options: ShowOptions): Updates =>
  Stream.flatMap(
    Effect.promise(() => import("./showWorker.ts")),
    ({ workerUpdates }) => workerUpdates(ref, options),
  )

const unless = (updates: Updates, tag: string, otherwise: (failure: Failure) => Updates): Updates =>
  Stream.catchAll(updates, (failure) => (failure._tag === tag ? otherwise(failure) : Stream.fail(failure)))

const updatesOf = (ref: string, options: ShowOptions): Updates => {
  if (isPath(ref)) return ofSession({ path: ref }, options)
  const [session, worker] = [ofSession(ref, options), ofWorker(ref, options)]
  const neither = (noWorker: Failure, noSession: Failure): Updates =>
    Stream.fail({ _tag: noSession._tag, message: `${explain(noSession)}\n${explain(noWorker)}` })
  return ref.length < SURE_PREFIX
    ? unless(worker, "WorkerNotFoundError", (a) => unless(session, "SessionNotFoundError", (b) => neither(a, b)))
    : unless(session, "SessionNotFoundError", (b) => unless(worker, "WorkerNotFoundError", (a) => neither(a, b)))
}

const remarkOn = (
  { messages, earlier, skippedLines }: Conversation,
  options: ShowOptions,
  hadBatch: boolean,
): Effect.Effect<void> => {
  if (options.json || options.follow) return Effect.void
  if (skippedLines > 0) return remark(`Skipped ${plural(skippedLines, "broken or over-long line")}.`)
  return !hadBatch && messages.length + earlier === 0 ? remark("This conversation has no messages yet.") : Effect.void
}

/** Prints a whole conversation in batches, so that its size is no limit. */
const partsOf = (options: ShowOptions): Parts<Message, Conversation> => {
  if (options.json) return jsonInParts(Conversation, "messages", Message)
  const render = makeRenderer(options)
  const end = (update: Pick<Conversation, "messages" | "reset">): Effect.Effect<void> => {
    const text = render(update)
    return text === "" ? Effect.void : print(text)
  }
  return { batch: (messages) => end({ messages }), end }
}

export const showConversation = (ref: string, options: ShowOptions): Promise<void> => {
  const { batch, end } = partsOf(options)
  let hadBatch = false
  const onBatch: typeof batch = (messages) => {
    hadBatch = true
    return batch(messages)
  }
  return runCommand(
    options,
    Stream.runForEach(updatesOf(ref, options.follow ? options : { ...options, onBatch }), (update) =>
      Effect.zipRight(end(update), remarkOn(update, options, hadBatch)),
    ).pipe(Effect.provide(layerHistory())),
  )
}
