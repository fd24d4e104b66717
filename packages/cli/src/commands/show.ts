import { Conversation } from "@muster/contracts"
import { type ConversationRef, Conversations, type FollowOptions } from "@muster/core"
import { layerHistory } from "@muster/node/history"
import { Effect, Stream } from "effect"
import { type ConversationStyle, makeRenderer } from "../output/conversation.ts"
import { type Failure, type OutputOptions, remark, runCommand, show } from "../output/run.ts"
import { plural } from "../output/text.ts"

export interface ShowOptions extends OutputOptions, ConversationStyle, FollowOptions {
  readonly follow?: boolean
}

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
  const neither = (noWorker: Failure, { _tag, message }: Failure): Updates =>
    Stream.fail({ _tag, message: `${message}\n${noWorker.message}` })
  return ref.length < SURE_PREFIX
    ? unless(worker, "WorkerNotFoundError", (a) => unless(session, "SessionNotFoundError", (b) => neither(a, b)))
    : unless(session, "SessionNotFoundError", (b) => unless(worker, "WorkerNotFoundError", (a) => neither(a, b)))
}

const remarkOn = ({ messages, earlier, skippedLines }: Conversation, options: ShowOptions): Effect.Effect<void> => {
  if (options.json || options.follow) return Effect.void
  if (skippedLines > 0) return remark(`Skipped ${plural(skippedLines, "broken or over-long line")}.`)
  return messages.length + earlier === 0 ? remark("This conversation has no messages yet.") : Effect.void
}

export const showConversation = (ref: string, options: ShowOptions): Promise<void> => {
  const render = makeRenderer(options)
  return runCommand(
    options,
    Stream.runForEach(updatesOf(ref, options), (update) =>
      Effect.zipRight(show(options, Conversation, update, render), remarkOn(update, options)),
    ).pipe(Effect.provide(layerHistory())),
  )
}
