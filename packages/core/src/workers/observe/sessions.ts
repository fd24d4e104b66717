import { SessionId, type WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { SessionLocation } from "../../agents/AgentDriver.ts"
import { DRIVERS } from "../../agents/drivers.ts"
import { agentHome } from "../../agents/homes.ts"
import type { Task } from "../context.ts"
import { folderOf } from "../folder.ts"
import { extendTrace, traceFrom, unloggedTurns } from "../trace.ts"
import { endUnmarked, turnsOf } from "../turns.ts"
import type { Ledger } from "./Ledger.ts"

/** Following a worker from session to session: `/clear`, `/new`, `/resume` and rewinds. */

export const homeOf = (record: WorkerRecord): Task<string> =>
  record.agent_home === null ? agentHome(record.agent_type) : Effect.succeed(record.agent_home)

/** Where the worker's own turns begin in a transcript that may hold older ones. */
const firstOffset = (record: WorkerRecord, path: string): Task<number> =>
  Effect.map(extendTrace(record.agent_type, path, traceFrom(0)), (trace) => {
    const since = Date.parse(record.created_at)
    const own = turnsOf(trace).find(({ key, opened }) => opened.at >= since && key > (record.last_turn ?? ""))
    return own?.opened.start ?? trace.offset
  })

const nameOf = (path: string | null | undefined): string | undefined => path?.split("/").at(-1)

const moveTo = (ledger: Ledger, { id, transcriptPath }: SessionLocation): Task<void> =>
  Effect.gen(function* () {
    const { agent_session_id, transcript_path } = ledger.record
    if (id === agent_session_id && (transcriptPath === undefined || transcriptPath === transcript_path)) return
    const left = yield* unloggedTurns(ledger.record)
    // The same file in another folder has moved, and its turn goes on.
    const moved = id === agent_session_id && left.offset === 0 && nameOf(transcript_path) === nameOf(transcriptPath)
    if (moved) return ledger.learn({ transcript_path: transcriptPath })
    ledger.catchUp(endUnmarked(left, left.offset, ledger.now))
    ledger.learn({
      agent_session_id: SessionId.make(id),
      transcript_path: transcriptPath ?? null,
      transcript_offset: transcriptPath === undefined ? 0 : yield* firstOffset(ledger.record, transcriptPath),
    })
  })

/** Moves to the agent's current session, logging the turns of each that it passed through. Undefined: the agent is gone. */
export const followSessions = (ledger: Ledger, current: SessionLocation | undefined): Task<void> =>
  Effect.gen(function* () {
    const { agent_type, agent_session_id: known, transcript_path, project_path, session_id } = ledger.record
    if (current?.id !== known) {
      const driver = DRIVERS[agent_type]
      const home = yield* homeOf(ledger.record)
      if (known !== null && transcript_path === null) {
        yield* moveTo(ledger, { id: known, transcriptPath: yield* driver.findTranscript(home, project_path, known) })
      }
      const later = yield* driver.laterSessions(ledger.record, home, yield* folderOf(session_id))
      const reached = later.findIndex(({ id }) => id === current?.id)
      for (const session of reached === -1 ? later : later.slice(0, reached)) yield* moveTo(ledger, session)
    }
    if (current) yield* moveTo(ledger, current)
  })
