import { type HttpApp, HttpServerResponse } from "@effect/platform"
import { Conversation, HEARTBEAT_MS, Message } from "@muster/contracts"
import { Effect, Fiber, Mailbox, Schedule, Schema, type Scope, Stream } from "effect"
import { safeJson, toJson } from "../output/safe.ts"

const JSON_TYPE = "application/json"

/** A reply may be printed as it is, by `curl`. */
export const withSafeJson = <E, R>(app: HttpApp.Default<E, R>): HttpApp.Default<E, R> =>
  Effect.map(app, (response) => {
    const { body, status } = response
    if (body._tag !== "Uint8Array" || body.contentType !== JSON_TYPE) return response
    const json = new TextDecoder().decode(body.body)
    const escaped = safeJson(json)
    return escaped === json ? response : HttpServerResponse.text(escaped, { status, contentType: JSON_TYPE })
  })

const heartbeat = Stream.as(Stream.fromSchedule(Schedule.spaced(HEARTBEAT_MS)), ":\n\n")

/** Server-sent events. A failure ends them: the reader asks again, and is then told what is wrong. */
export const eventsReply = <A, E>(
  events: Stream.Stream<A, E>,
  frame = (event: A): string => `data: ${safeJson(JSON.stringify(event))}\n\n`,
): HttpServerResponse.HttpServerResponse =>
  events.pipe(
    Stream.map(frame),
    Stream.orElse(() => Stream.empty),
    Stream.merge(heartbeat, { haltStrategy: "left" }),
    Stream.encodeText,
    (body) => HttpServerResponse.stream(body, { contentType: "text/event-stream" }),
  )

type Batch = ReadonlyArray<Message>

const encodeMessages = Schema.encodeSync(Schema.Array(Message))

/**
 * Answers with a conversation. One that comes in batches is read only as fast as the socket takes it, and is the same
 * JSON document. If the read fails after the first batch, the connection is cut.
 */
export const conversationReply = <E, R>(
  read: (onBatch: (batch: Batch) => Effect.Effect<void>) => Effect.Effect<Conversation, E, R>,
): Effect.Effect<Conversation | HttpServerResponse.HttpServerResponse, E, R | Scope.Scope> =>
  Effect.gen(function* () {
    const batches = yield* Mailbox.make<Batch>(1)
    const reading = yield* read((batch) => Effect.asVoid(batches.offer(batch))).pipe(
      Effect.ensuring(batches.end),
      Effect.interruptible,
      Effect.forkScoped,
    )
    const first = yield* Effect.option(batches.take)
    if (first._tag === "None") return yield* Fiber.join(reading)

    const items = (batch: Batch): string => toJson(encodeMessages(batch)).slice(1, -1)
    const more = (batch: Batch): string => (batch.length === 0 ? "" : `,${items(batch)}`)
    const end = Effect.map(Fiber.join(reading), (conversation) => {
      const { messages: _, ...rest } = Schema.encodeSync(Conversation)({ ...conversation, messages: [] })
      return `${more(conversation.messages)}],${toJson(rest).slice(1)}`
    })
    const text = Stream.make(`{"messages":[${items(first.value)}`).pipe(
      Stream.concat(Stream.map(Mailbox.toStream(batches), more)),
      Stream.concat(end),
    )
    return HttpServerResponse.stream(Stream.encodeText(text), { contentType: JSON_TYPE })
  })
