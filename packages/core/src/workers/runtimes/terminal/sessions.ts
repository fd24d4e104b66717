import { type FileError, SessionId, type SettingsError, type WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { AgentTerminal, SessionLocation } from "../../../agents/abilities.ts"
import type { Agents } from "../../../agents/Agents.ts"
import { FileReader } from "../../../system/FileReader.ts"
import type { Sensing } from "../../needs.ts"
import { folderOf } from "../../store/folder.ts"
import type { Ledger } from "../../store/Ledger.ts"
import { followerFor, homeOf, leavingSession } from "../../store/records.ts"
import { extendTrace, traceFrom, unloggedTurns } from "../../store/trace.ts"
import { endUnmarked, turnsOf } from "../../store/turns.ts"
import type { SystemError } from "../../Workers.ts"

/** Following a worker from session to session: `/clear`, `/new`, `/resume` and rewinds. */

/** Where the worker's own turns begin in a transcript that may hold older ones. */
const firstOffset = (
  record: WorkerRecord,
  path: string,
): Effect.Effect<number, FileError | SettingsError, Agents | FileReader> =>
  Effect.map(extendTrace(record, path, traceFrom(0)), (trace) => {
    const since = Date.parse(record.created_at)
    const own = turnsOf(trace).find(({ key, opened }) => opened.at >= since && key > (record.last_turn ?? ""))
    return own?.opened.start ?? trace.offset
  })

/** Starts again in a transcript that was emptied, cut short or deleted, without taking a logged turn for a new one. */
export const followRewrite = (ledger: Ledger): Effect.Effect<void, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { transcript_path: path, transcript_offset: offset, open_turn, last_turn } = ledger.record
    if (path === null) return
    const size = (yield* (yield* FileReader).stat(path))?.size
    // In a turn, a file that is missing may be on its way to another folder.
    const wasCut = (size ?? (open_turn === null ? 0 : offset)) < offset
    const mayBeBack = offset === 0 && size !== undefined && open_turn === null && last_turn !== undefined
    if (wasCut || mayBeBack) ledger.learn({ transcript_offset: yield* firstOffset(ledger.record, path) })
  })

const nameOf = (path: string | null | undefined): string | undefined => path?.split("/").at(-1)

const moveTo = (
  ledger: Ledger,
  { id, transcriptPath }: SessionLocation,
): Effect.Effect<void, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { agent_session_id, transcript_path } = ledger.record
    if (id === agent_session_id && (transcriptPath === undefined || transcriptPath === transcript_path)) return
    const left = yield* unloggedTurns(ledger.record)
    // The same file in another folder has moved, and its turn goes on.
    const moved = id === agent_session_id && left.offset === 0 && nameOf(transcript_path) === nameOf(transcriptPath)
    if (moved) return ledger.learn({ transcript_path: transcriptPath })
    ledger.catchUp(endUnmarked(left, left.offset, ledger.now))
    ledger.learn({
      ...(id !== agent_session_id && transcript_path !== null && leavingSession(ledger.record)),
      agent_session_id: SessionId.make(id),
      transcript_path: transcriptPath ?? null,
      transcript_offset: transcriptPath === undefined ? 0 : yield* firstOffset(ledger.record, transcriptPath),
    })
  })

/** Moves to the agent's current session, logging the turns of each that it passed through. Undefined: the agent is gone. */
export const followSessions = (
  ui: AgentTerminal,
  ledger: Ledger,
  current: SessionLocation | undefined,
): Effect.Effect<void, SystemError, Sensing> =>
  Effect.gen(function* () {
    const { agent_session_id: known, transcript_path, project_path, session_id } = ledger.record
    if (current?.id !== known) {
      const { findTranscript } = yield* followerFor(ledger.record)
      const home = yield* homeOf(ledger.record)
      if (known !== null && transcript_path === null) {
        yield* moveTo(ledger, { id: known, transcriptPath: yield* findTranscript(home, project_path, known) })
      }
      const later = yield* ui.laterSessions(ledger.record, home, yield* folderOf(session_id))
      const reached = later.findIndex(({ id }) => id === current?.id)
      for (const session of reached === -1 ? later : later.slice(0, reached)) yield* moveTo(ledger, session)
    }
    if (current) yield* moveTo(ledger, current)
  })
