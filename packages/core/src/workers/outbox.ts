import { InvalidInputError, ProcessIdentity, type QueuedMessage, type WorkerId } from "@muster/contracts"
import { Clock, Effect, Predicate, Schema } from "effect"
import { summarize } from "../agents/dialogs.ts"
import { FileReader } from "../system/FileReader.ts"
import { isoTime } from "../time.ts"
import type { Task } from "./context.ts"
import { folderOf, forgetOldest, type JsonFiles, jsonFiles, makeFolder } from "./folder.ts"
import { randomHex } from "./names.ts"
import { timeKey } from "./turns.ts"

export const MAX_MESSAGE_BYTES = 1_000_000

/** Written before a message is typed, so that whoever comes after a crash looks for it instead of sending it twice. */
const Attempt = Schema.Struct({
  at: Schema.Number,
  process: Schema.NullOr(ProcessIdentity),
  transcriptPath: Schema.NullOr(Schema.String),
  /** Where the transcript's unlogged turns began, and where the file ended. */
  offset: Schema.Int,
  size: Schema.Int,
  steers: Schema.Boolean,
  /** The keys are known to have reached the pane. */
  typed: Schema.Boolean,
})
export type Attempt = typeof Attempt.Type

const Outgoing = Schema.Struct({
  id: Schema.String,
  text: Schema.String,
  queuedAt: Schema.String,
  command: Schema.optional(Schema.Boolean),
  args: Schema.optional(Schema.Array(Schema.String)),
  newSession: Schema.optional(Schema.Boolean),
  /** It goes ahead of the queue, and into a running turn if it can. */
  now: Schema.optional(Schema.Boolean),
  /** Written before a draft is set aside for it, so that whoever types it brings that draft back. */
  aside: Schema.optional(Schema.Struct({ marker: Schema.String, process: Schema.NullOr(ProcessIdentity) })),
  attempt: Schema.optional(Attempt),
  /** Why its file can't be read. Files aren't synced, so a power cut can leave one empty. */
  damage: Schema.optional(Schema.String),
})
export type Outgoing = typeof Outgoing.Type

const Receipt = Schema.Union(
  /** `turn` is null for a slash command, which has none of its own. */
  Schema.Struct({ turn: Schema.NullOr(Schema.String) }),
  Schema.Struct({ failure: Schema.String, text: Schema.String }),
)
export type Receipt = typeof Receipt.Type

export const outbox: JsonFiles<Outgoing> = jsonFiles("outbox/", Outgoing)
export const receipts: JsonFiles<Receipt> = jsonFiles("sent/", Receipt)

export const checkMessage = (text: string): Effect.Effect<void, InvalidInputError> => {
  if (text.length > MAX_MESSAGE_BYTES || new TextEncoder().encode(text).length > MAX_MESSAGE_BYTES) {
    return new InvalidInputError({ message: "A message can be 1 MB at most. Put it in a file, and name the file." })
  }
  return /[^\s\p{Cf}]/u.test(text) ? Effect.void : new InvalidInputError({ message: "The message is empty." })
}

const readMessage = (id: WorkerId, name: string): Task<Outgoing | undefined> =>
  Effect.catchAll(outbox.read(id, name), ({ path }) =>
    Effect.flatMap(FileReader, (files) => files.readText(path)).pipe(
      Effect.map((text = "") => ({
        id: name,
        text,
        queuedAt: isoTime(parseInt(name, 36)),
        damage: "A queued message's file is damaged, so it was not sent.",
      })),
    ),
  )

/** In the order that they go. */
export const queuedMessages = (id: WorkerId): Task<ReadonlyArray<Outgoing>> =>
  outbox.names(id).pipe(
    Effect.flatMap(Effect.forEach((name) => readMessage(id, name))),
    Effect.map((messages) =>
      messages.filter(Predicate.isNotUndefined).sort((a, b) => Number(b.now ?? false) - Number(a.now ?? false)),
    ),
  )

export const previewOf = ({ id, text, queuedAt }: Outgoing): QueuedMessage => ({
  id,
  preview: summarize(text.slice(0, 1000)),
  queuedAt,
})

/** Its id sorts after all that are queued, even within one millisecond or after the clock was set back. */
export const enqueue = (id: WorkerId, message: Omit<Outgoing, "id" | "queuedAt">): Task<string> =>
  Effect.gen(function* () {
    yield* makeFolder(id)
    const now = yield* Clock.currentTimeMillis
    const last = parseInt((yield* outbox.names(id)).at(-1) ?? "0", 36)
    const messageId = `${timeKey(Math.max(now, last + 1))}-${yield* randomHex}`
    yield* outbox.write(id, messageId, { ...message, id: messageId, queuedAt: isoTime(now) })
    return messageId
  })

/** Takes a message out of the outbox. The receipt comes first, so one of the two is always there. */
export const settle = (id: WorkerId, message: Outgoing, receipt: Receipt): Task<void> =>
  Effect.all([receipts.write(id, message.id, receipt), outbox.remove(id, message.id), forgetOldest(receipts, id)], {
    discard: true,
  })

const KEPT_IN = "\nThe message is kept in "

/** Why a message was given up on, without where it is kept. */
export const causeIn = (failure: string): string => failure.split(KEPT_IN)[0] ?? failure

/** Gives up on a message, and returns why. Its text is kept in the receipt. */
export const giveUp = (id: WorkerId, message: Outgoing, cause: string): Task<string> =>
  Effect.gen(function* () {
    const failure = `${cause}${KEPT_IN}${yield* folderOf(id)}/sent/${message.id}.json.`
    yield* settle(id, message, { failure, text: message.text })
    return failure
  })
