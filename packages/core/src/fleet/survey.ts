import type { Adoptable, AgentSessionScanError, Session } from "@muster/contracts"
import { Clock, Duration, Effect } from "effect"
import { AgentSessionScanner } from "../history/AgentSessionScanner.ts"
import { type SystemError, Workers } from "../workers/Workers.ts"

const RECENT = Duration.days(1)

/** Bounds the titles and states that one look reads, whatever a script has left behind today. */
const MAX_RECENT = 300

export interface Survey {
  readonly sessions: ReadonlyArray<Session>
  readonly panes: ReadonlyArray<Adoptable>
}

/** One look at what runs besides muster's workers: the sessions of the last day, and those open in a terminal pane. */
export const survey: Effect.Effect<Survey, AgentSessionScanError | SystemError, AgentSessionScanner | Workers> =
  Effect.gen(function* () {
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
    return { sessions: all, panes }
  })

const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/"))

/** Where the next write will most likely be: beside a recent transcript, or in a new folder beside that one's. */
export const likelyFolders = ({ sessions }: Survey): ReadonlyArray<string> => {
  const folders = sessions.map(({ transcriptPath }) => parentOf(transcriptPath))
  return [...new Set([...folders, ...folders.map(parentOf)])]
}
