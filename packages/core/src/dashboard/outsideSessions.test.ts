import { type Session, SessionId, type Worker, WorkerId } from "@muster/contracts"
import { expect, test } from "vitest"
import { type Claims, MAX_ENDED, outsideSessions } from "./outsideSessions.ts"

const [EARLY, LATE] = ["2026-03-01T10:00:00.000Z", "2026-03-01T11:00:00.000Z"]

const session = (id: string, state: Session["state"], lastActiveAt = EARLY) => ({ id, state, lastActiveAt }) as Session

const shown = (sessions: Array<Session>, claims: Partial<Claims> = {}) =>
  outsideSessions(sessions, {
    workers: [],
    owners: new Map(),
    dismissals: new Map(),
    now: Date.parse(LATE),
    ...claims,
  }).map(({ id }) => id)

test("an open worker's session is never an outside one", () => {
  const workers = [{ sessionId: "a", state: "busy" } as Worker]
  expect(shown([session("a", "busy"), session("b", "busy")], { workers })).toEqual(["b"])
})

test("a worker's former session shows only once somebody else has taken it up", () => {
  const owners = new Map([["a", { workerId: WorkerId.make("0000aaaa"), lastEventAt: EARLY }]])
  expect(shown([session("a", null, LATE)], { owners })).toEqual([])
  expect(shown([session("a", "idle", EARLY)], { owners })).toEqual([])
  expect(shown([session("a", "idle", LATE)], { owners })).toEqual(["a"])
  const setBack = "2026-03-01T09:00:00.000Z"
  expect(shown([session("a", "idle", setBack)], { owners, now: Date.parse(setBack) })).toEqual(["a"])
})

test("ended sessions never crowd out a running one, and a dismissed one makes room for the next", () => {
  const ended = Array.from({ length: MAX_ENDED + 5 }, (_, at) => session(String(at), null))
  const ids = shown([...ended, session("running", "idle")], { dismissals: new Map([[SessionId.make("0"), EARLY]]) })
  expect([ids.length, ids[0], ids[1], ids.at(-1)]).toEqual([MAX_ENDED + 1, "running", "1", String(MAX_ENDED)])
})
