import type { AgentSessionScanError, FileError, Session, WorkerRecord } from "@muster/contracts"
import { Effect, Option } from "effect"
import { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import { FileReader } from "../../system/FileReader.ts"

/** The marker is in the first prompt, which follows the agent's own instructions. */
const OPENING_BYTES = 512 * 1024

/** claude-team's first prompt to each worker named it. For Codex that is the only link to the session. */
const isMarkedFor = (id: string, session: Session): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.map(
    Effect.flatMap(FileReader, (reader) => reader.read(session.transcriptPath, 0, OPENING_BYTES)),
    (bytes) => new RegExp(`<!(claude-team|maniple)-session:${id}!>`).test(new TextDecoder().decode(bytes)),
  )

/** The session of each record that has one on this machine, by worker id. */
export const findSessions = (
  records: ReadonlyArray<WorkerRecord>,
): Effect.Effect<ReadonlyMap<string, Session>, AgentSessionScanError | FileError, AgentSessionScanner | FileReader> =>
  Effect.gen(function* () {
    const found = new Map<string, Session>()
    if (records.length === 0) return found
    const reader = yield* FileReader
    const { sessions } = yield* (yield* AgentSessionScanner).sessions()
    for (const { session_id, agent_type, agent_session_id, project_path } of records) {
      const own = sessions.filter(({ agent }) => agent === agent_type)
      const places = [project_path, yield* reader.realPath(project_path)]
      const session =
        agent_session_id === null
          ? Option.getOrUndefined(
              yield* Effect.findFirst(
                own.filter(({ cwd }) => cwd !== null && places.includes(cwd)),
                (candidate) => isMarkedFor(session_id, candidate),
              ),
            )
          : own.find(({ id }) => id === agent_session_id)
      if (session !== undefined) found.set(session_id, session)
    }
    return found
  })
