import type { Path } from "@effect/platform"
import type { Adoptable, AgentSessionScanError, OutsideSession, Session } from "@muster/contracts"
import { Clock, Duration, Effect } from "effect"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import { projectRoot } from "../history/projectRoot.ts"
import type { FileReader } from "../system/FileReader.ts"
import { type SystemError, Workers } from "../workers/Workers.ts"

const RECENT = Duration.days(1)

/** Bounds the titles and states that one look reads, whatever a script has left behind today. */
const MAX_RECENT = 300

export interface Survey {
  readonly sessions: ReadonlyArray<Omit<OutsideSession, "lastWords">>
  readonly panes: ReadonlyArray<Adoptable>
}

/** One look at what runs besides muster's workers: the sessions of the last day, and those open in a terminal pane. */
export const survey: Effect.Effect<
  Survey,
  AgentSessionScanError | SystemError,
  AgentSessionScanner | Workers | FileReader | Path.Path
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

  const projects = new Map<string | null, string>()
  for (const { cwd } of all) if (cwd !== null && !projects.has(cwd)) projects.set(cwd, yield* projectRoot(cwd))
  return { sessions: all.map((session) => ({ ...session, project: projects.get(session.cwd) ?? null })), panes }
})
