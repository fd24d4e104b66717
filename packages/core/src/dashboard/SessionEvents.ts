import {
  type EventLogError,
  type LogEvent,
  type Session,
  type SessionActivity,
  type Timestamp,
  WorkerId,
} from "@muster/contracts"
import { Context, Effect, Layer } from "effect"
import { EventLog, type EventPage, type EventQuery } from "../log/EventLog.ts"
import { FileReader } from "../system/FileReader.ts"

/** The worker that ran a session last. */
export interface Owner {
  readonly workerId: WorkerId
  readonly lastEventAt: Timestamp
}

/** What the event log says of sessions, as far back as it reaches. */
export class SessionEvents extends Context.Tag("muster/SessionEvents")<
  SessionEvents,
  {
    /** By session id. Reads only the events that are new. */
    readonly owners: Effect.Effect<ReadonlyMap<string, Owner>, EventLogError>
    /** Catches up with the log once, for any number of sessions to be described. */
    readonly describer: Effect.Effect<(session: Session) => Effect.Effect<SessionActivity>, EventLogError>
    /** Oldest first. An outside session has none. */
    readonly ofSession: (sessionId: string) => Effect.Effect<ReadonlyArray<LogEvent>, EventLogError>
  }
>() {}

/** Finds a session's events in the log. */
export const layerSessionEvents: Layer.Layer<SessionEvents, never, EventLog | FileReader> = Layer.effect(
  SessionEvents,
  Effect.gen(function* () {
    const log = yield* EventLog
    const files = yield* FileReader
    const known = new Map<string, Owner>()
    let after: number | undefined

    const read = (query: EventQuery): Effect.Effect<EventPage, EventLogError> =>
      Effect.catchTag(log.read(query), "CursorPrunedError", () => read({ since: query.since }))

    const owners = (yield* Effect.makeSemaphore(1)).withPermits(1)(
      Effect.gen(function* () {
        const { events, cursor } = yield* read({ after })
        for (const { worker_id, ts, data } of events) {
          if (worker_id === null || typeof data.agent_session_id !== "string") continue
          known.set(data.agent_session_id, { workerId: WorkerId.make(worker_id), lastEventAt: ts })
        }
        after = cursor
        return known
      }),
    )

    const describe = (session: Session): Effect.Effect<SessionActivity> =>
      Effect.map(
        Effect.orElseSucceed(files.mtimeNs(session.transcriptPath), () => undefined),
        (mtimeNs) => ({
          ...session,
          workerId: known.get(session.id)?.workerId ?? null,
          lastEventAt: known.get(session.id)?.lastEventAt ?? null,
          conversationMtimeNs: mtimeNs ?? null,
        }),
      )

    return SessionEvents.of({
      owners,
      describer: Effect.as(owners, describe),
      ofSession: (sessionId) =>
        Effect.gen(function* () {
          const owner = (yield* owners).get(sessionId)
          if (owner === undefined) return []
          // A worker can start before its agent has named the session.
          return (yield* read({})).events.filter(({ worker_id, data: { agent_session_id: named } }) =>
            named === null ? worker_id === owner.workerId : named === sessionId,
          )
        }),
    })
  }),
)
