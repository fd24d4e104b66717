import { HttpApiBuilder } from "@effect/platform"
import { type CursorPrunedError, type EventLogError, type LogEvent, MusterApi, StreamEvent } from "@muster/contracts"
import { EventLog, FleetMonitor, listAgents, LiveConversations, LiveTerminals, Machines } from "@muster/core"
import { Effect, identity, Option, Schema, Stream } from "effect"
import { safeJson } from "../output/safe.ts"
import { eventsReply } from "./replies.ts"

const encode = Schema.encodeSync(Schema.parseJson(StreamEvent))

const frame = (event: StreamEvent, id?: number): string =>
  `${id === undefined ? "" : `id: ${id}\n`}event: ${event.type}\ndata: ${safeJson(encode(event))}\n\n`

export const liveHandlers = HttpApiBuilder.group(MusterApi, "live", (handlers) =>
  Effect.gen(function* () {
    const monitor = yield* FleetMonitor
    const conversations = yield* LiveConversations
    const machines = yield* Machines
    const log = yield* EventLog

    const eventsAfter = (after: number): Stream.Stream<LogEvent, EventLogError | CursorPrunedError> =>
      Stream.catchTag(log.follow({ after }), "CursorPrunedError", ({ oldest }) => log.follow({ after: oldest - 1 }))

    const fleetFrames = Stream.map(monitor.changes, (fleet) => frame({ type: "fleet", fleet }))
    const transcriptFrames = Stream.map(conversations.modified, (modified) => frame({ type: "transcripts", modified }))

    return handlers
      .handle("agents", () => Effect.bindTo(listAgents, "agents"))
      .handle("machines", () => Effect.bindTo(machines.list, "machines"))
      .handle("fleet", () =>
        monitor.changes.pipe(
          Stream.filter(({ scanning }) => !scanning),
          Stream.runHead,
          Effect.flatten,
          Effect.orDie,
        ),
      )
      .handle("stream", ({ headers }) =>
        Effect.gen(function* () {
          // The fleet reports a log that can't be read, so the stream goes on without it.
          const end = Option.getOrUndefined(yield* Effect.option(log.latest))?.cursor
          // An id past the end is from a log that has since been deleted.
          const after = end === undefined ? undefined : Math.min(headers["last-event-id"] ?? end, end)
          const logFrames = (after === undefined ? Stream.empty : eventsAfter(after)).pipe(
            Stream.map((event) => frame({ type: "log", event }, event.seq)),
            Stream.orElse(() => Stream.empty),
          )
          // The first frame gives a place to resume from, also to a reader that is cut off before any event.
          const first = Stream.map(Stream.take(monitor.changes, 1), (fleet) => frame({ type: "fleet", fleet }, after))
          // Frames are made only as the socket takes them: a slow reader's backlog stays in the log's file.
          const rest = Stream.mergeAll([logFrames, fleetFrames, transcriptFrames], { concurrency: 3, bufferSize: 1 })
          return eventsReply(Stream.concat(first, rest), identity)
        }),
      )
  }),
)

export const terminalHandlers = HttpApiBuilder.group(MusterApi, "terminal", (handlers) =>
  Effect.map(LiveTerminals, (terminals) =>
    handlers
      .handle("watch", ({ path }) => Effect.map(terminals.watch(path.id), eventsReply))
      .handle("take", ({ path }) => terminals.take(path.id))
      .handle("release", ({ path }) => terminals.release(path.id))
      .handle("type", ({ path, payload }) => Effect.uninterruptible(terminals.type(path.id, payload.input))),
  ),
)
