import type { Adoptable, AgentSessionScanError, Session, Worker } from "@muster/contracts"
import { Clock, Duration, Effect } from "effect"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import { SET_BACK_MS } from "../time.ts"
import { type SystemError, Workers } from "../workers/Workers.ts"
import { type Dismissals, isDismissed } from "./dismissals.ts"
import type { Owner } from "./SessionEvents.ts"

const RECENT = Duration.days(1)

/** Bounds the titles and states that one look reads, whatever a script has left behind today. */
const MAX_RECENT = 300

export interface OutsideActivity {
  readonly sessions: ReadonlyArray<Session>
  readonly panes: ReadonlyArray<Adoptable>
}

/** One look at what runs besides muster's workers: the sessions of the last day, and those open in a terminal pane. */
export const readOutside: Effect.Effect<
  OutsideActivity,
  AgentSessionScanError | SystemError,
  AgentSessionScanner | Workers
> = Effect.gen(function* () {
  const scanner = yield* AgentSessionScanner
  const since = (yield* Clock.currentTimeMillis) - Duration.toMillis(RECENT)
  const { sessions } = yield* scanner.sessions({ since, limit: MAX_RECENT })
  const panes = yield* (yield* Workers).discover

  const all: Array<Session> = [...sessions]
  for (const { sessionId } of panes) {
    if (sessionId === null || all.some(({ id }) => id === sessionId)) continue
    // An agent that was never spoken to has a session id, but no transcript.
    const found = yield* Effect.catchTag(scanner.find(sessionId), "SessionNotFoundError", () => Effect.succeed(null))
    if (found !== null) all.push(found)
  }
  // An agent's files may not tell that it waits, where its pane does.
  const asking = new Set(panes.flatMap(({ sessionId, waitingFor }) => (waitingFor && sessionId) ?? []))
  return { sessions: all.map((one): Session => (asking.has(one.id) ? { ...one, state: "waiting" } : one)), panes }
})

const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/"))

/** Where the next write will most likely be: beside a recent transcript, or in a new folder beside that one's. */
export const likelyFolders = ({ sessions }: OutsideActivity): ReadonlyArray<string> => {
  const folders = sessions.map(({ transcriptPath }) => parentOf(transcriptPath))
  return [...new Set([...folders, ...folders.map(parentOf)])]
}

/** Sessions that have ended are history: the fleet shows only the newest few, and the rest are under their projects. */
export const MAX_ENDED = 30

/** The panes, less those whose session was dismissed. */
export const outsidePanes = ({ sessions, panes }: OutsideActivity, dismissals: Dismissals): ReadonlyArray<Adoptable> =>
  panes.filter(({ sessionId }) => !sessions.some((one) => one.id === sessionId && isDismissed(dismissals, one)))

export interface Claims {
  readonly workers: ReadonlyArray<Worker>
  readonly owners: ReadonlyMap<string, Owner>
  readonly dismissals: Dismissals
  /** Epoch milliseconds. */
  readonly now: number
}

/** Those of the sessions, newest first, that the fleet shows beside its workers. */
export const outsideSessions = <S extends Session>(
  sessions: ReadonlyArray<S>,
  { workers, owners, dismissals, now }: Claims,
): ReadonlyArray<S> => {
  const current = new Set(workers.filter(({ state }) => state !== "closed").map(({ sessionId }) => sessionId))
  const outside = sessions.filter((session) => {
    if (current.has(session.id) || isDismissed(dismissals, session)) return false
    const owner = owners.get(session.id)
    if (owner === undefined) return true
    const wasSetBack = Date.parse(owner.lastEventAt) - now > SET_BACK_MS
    // A worker's former session is an outside one only once somebody else has taken it up.
    return session.state !== null && (wasSetBack || session.lastActiveAt > owner.lastEventAt)
  })
  const ended = outside.filter(({ state }) => state === null)
  return [...outside.filter(({ state }) => state !== null), ...ended.slice(0, MAX_ENDED)]
}
