import { Effect, Layer, Stream } from "effect"
import { dependencies } from "../../tracing.ts"
import { Conversations } from "../Conversations.ts"
import type { HistoryBase } from "../scan/inventory.ts"
import { follow } from "./follow.ts"
import { open, readTranscript } from "./read.ts"

/** Reads the agents' own transcripts, and keeps nothing between calls: all progress is in the cursor. */
export const layerConversations: Layer.Layer<Conversations, never, HistoryBase> = Layer.effect(
  Conversations,
  Effect.map(dependencies<HistoryBase>(), (context) => ({
    read: (ref, options = {}) =>
      open(ref).pipe(
        Effect.flatMap((transcript) => readTranscript(transcript, options)),
        Effect.provide(context),
        Effect.withSpan("Conversations.read"),
      ),
    follow: (ref, options = {}) => Stream.provideContext(follow(ref, options), context),
  })),
)
