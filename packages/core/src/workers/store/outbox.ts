import {
  DeliveryError,
  type FileError,
  InvalidInputError,
  type Notice,
  ProcessIdentity,
  type QueuedMessage,
  type WorkerId,
} from "@muster/contracts"
import { Clock, Effect, Predicate, Schema } from "effect"
import { summarize } from "../../agents/dialogs.ts"
import type { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { isoTime } from "../../time.ts"
import { randomHex } from "../names.ts"
import type { Folders } from "../needs.ts"
import { folderOf, forgetOldest, type JsonFiles, jsonFiles, makeFolder } from "./folder.ts"
import { notePurpose } from "./purpose.ts"
import { timeKey } from "./turns.ts"

/** A longer message is refused. */
export const MAX_MESSAGE_BYTES = 1_000_000
/** A key is known for as long as its receipt is kept. */
const KEPT_RECEIPTS = 10_000
const FNV_PRIME = 0x1000000000000000000013bn
const FNV_BASIS = 0x6c62272e07bb014262b821756295c58dn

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
  /** It goes ahead of all others, once the running turn is over. */
  first: Schema.optional(Schema.Boolean),
  /** It stays back, and later messages pass it. */
  held: Schema.optional(Schema.Boolean),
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
  Schema.Struct({
    failure: Schema.String,
    text: Schema.String,
    reason: DeliveryError.fields.reason,
    advice: DeliveryError.fields.advice,
  }),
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

const readMessage = (
  id: WorkerId,
  name: string,
): Effect.Effect<Outgoing | undefined, FileError, FileReader | Settings> =>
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

const rankOf = ({ first, now }: Outgoing): number => (first ? 0 : now ? 1 : 2)

/** In the order that they go. */
export const queuedMessages = (
  id: WorkerId,
): Effect.Effect<ReadonlyArray<Outgoing>, FileError, FileReader | Settings> =>
  outbox.names(id).pipe(
    Effect.flatMap(Effect.forEach((name) => readMessage(id, name))),
    Effect.map((messages) => messages.filter(Predicate.isNotUndefined).sort((a, b) => rankOf(a) - rankOf(b))),
  )

export const previewOf = ({ id, text, queuedAt, held, attempt }: Outgoing): QueuedMessage => ({
  id,
  preview: summarize(text.slice(0, 1000)),
  queuedAt,
  ...(held && { held }),
  ...(attempt?.steers && { steered: true }),
})

/** Whether a process has to see to it. */
export const isDue = ({ held, attempt }: Outgoing): boolean => !held || attempt !== undefined

/** FNV-1a in 128 bits. A keyed message's id ends in it, so one write stores both the message and its key. */
export const digestOf = (key: string): string =>
  new TextEncoder()
    .encode(key)
    .reduce((hash, byte) => BigInt.asUintN(128, (hash ^ BigInt(byte)) * FNV_PRIME), FNV_BASIS)
    .toString(16)

/** The id of the message that was sent with this key. The outbox is read first, since messages move from it. */
export const messageWithKey = (
  id: WorkerId,
  key: string,
): Effect.Effect<string | undefined, FileError, FileReader | Settings> =>
  Effect.map(Effect.all([outbox.names(id), receipts.names(id)]), (names) => {
    const ending = `-${digestOf(key)}`
    return names.flat().find((name) => name.endsWith(ending))
  })

/** Its id sorts after all that are queued, even within one millisecond or after the clock was set back. */
export const enqueue = (
  id: WorkerId,
  message: Omit<Outgoing, "id" | "queuedAt">,
  key?: string,
): Effect.Effect<string, FileError, Folders> =>
  Effect.gen(function* () {
    yield* makeFolder(id)
    const now = yield* Clock.currentTimeMillis
    const last = parseInt((yield* outbox.names(id)).at(-1) ?? "0", 36)
    const messageId = `${timeKey(Math.max(now, last + 1))}-${key === undefined ? yield* randomHex : digestOf(key)}`
    yield* outbox.write(id, messageId, { ...message, id: messageId, queuedAt: isoTime(now) })
    if (!message.command) yield* notePurpose(id, message.text)
    return messageId
  })

/** Takes a message out of the outbox. The receipt comes first, so one of the two is always there. */
export const settle = (id: WorkerId, message: Outgoing, receipt: Receipt): Effect.Effect<void, FileError, Folders> =>
  Effect.all(
    [
      receipts.write(id, message.id, receipt),
      outbox.remove(id, message.id),
      forgetOldest(receipts, id, KEPT_RECEIPTS, message.id),
    ],
    {
      discard: true,
    },
  )

/** Gives up on a message, and returns why. Its text is kept in the receipt. */
export const giveUp = (id: WorkerId, message: Outgoing, why: Notice): Effect.Effect<string, FileError, Folders> =>
  Effect.gen(function* () {
    const failure = `${why.message}\nThe message is kept in ${yield* folderOf(id)}/sent/${message.id}.json.`
    yield* settle(id, message, { failure, reason: why.message, advice: why.advice, text: message.text })
    return failure
  })

/** Gives up on all that a closed worker has queued. */
export const giveUpAll = (id: WorkerId, name: string): Effect.Effect<ReadonlyArray<string>, FileError, Folders> =>
  Effect.flatMap(
    queuedMessages(id),
    Effect.forEach((message) => giveUp(id, message, { message: `${name} was closed before a queued message went.` })),
  )
