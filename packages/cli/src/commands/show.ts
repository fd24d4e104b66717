import { Conversation } from "@muster/contracts"
import { type ConversationRef, Conversations, type FollowOptions } from "@muster/core"
import { layerHistory } from "@muster/node/history"
import { Effect, Stream } from "effect"
import { type ConversationStyle, makeRenderer } from "../output/conversation.ts"
import { type Failure, type OutputOptions, remark, runCommand, show } from "../output/run.ts"

export interface ShowOptions extends OutputOptions, ConversationStyle, FollowOptions {
  readonly follow?: boolean
}

type Updates = Stream.Stream<Conversation, Failure, Conversations>

const isPath = (ref: string): boolean => /\/|\.jsonl(\.zst)?$/.test(ref)

const updatesOf = (ref: ConversationRef, options: ShowOptions): Updates =>
  Stream.flatMap(Conversations, ({ follow, read }) => (options.follow ? follow(ref, options) : read(ref, options)))

const remarkOn = ({ messages, earlier, skippedLines }: Conversation, options: ShowOptions): Effect.Effect<void> => {
  if (options.json || options.follow) return Effect.void
  if (skippedLines > 0) return remark(`Skipped ${skippedLines} broken or over-long line${skippedLines > 1 ? "s" : ""}.`)
  return messages.length + earlier === 0 ? remark("This conversation has no messages yet.") : Effect.void
}

export const showConversation = (ref: string, options: ShowOptions): Promise<void> => {
  const render = makeRenderer(options)
  const updates = updatesOf(isPath(ref) ? { path: ref } : ref, options)
  return runCommand(
    options,
    Stream.runForEach(updates, (update) =>
      Effect.zipRight(show(options, Conversation, update, render), remarkOn(update, options)),
    ).pipe(Effect.provide(layerHistory())),
  )
}
