import type { Session, Worker } from "@muster/contracts"
import { type Dismissals, isDismissed } from "./dismissals.ts"
import type { Owner } from "./SessionEvents.ts"

/** Sessions that have ended are history: the fleet shows only the newest few, and the rest are under their projects. */
export const MAX_ENDED = 30

export interface Claims {
  readonly workers: ReadonlyArray<Worker>
  readonly owners: ReadonlyMap<string, Owner>
  readonly dismissals: Dismissals
}

/** Those of the sessions, newest first, that the fleet shows beside its workers. */
export const outsideSessions = <S extends Session>(
  sessions: ReadonlyArray<S>,
  { workers, owners, dismissals }: Claims,
): ReadonlyArray<S> => {
  const current = new Set(workers.filter(({ state }) => state !== "closed").map(({ sessionId }) => sessionId))
  const outside = sessions.filter((session) => {
    if (current.has(session.id) || isDismissed(dismissals, session)) return false
    const owner = owners.get(session.id)
    // A worker's former session is an outside one only once somebody else has taken it up.
    return owner === undefined || (session.state !== null && session.lastActiveAt > owner.lastEventAt)
  })
  const ended = outside.filter(({ state }) => state === null)
  return [...outside.filter(({ state }) => state !== null), ...ended.slice(0, MAX_ENDED)]
}
