import { Path } from "@effect/platform"
import { type AgentSessionScanError, FileError, type ImportReport, InvalidInputError } from "@muster/contracts"
import { Array, Effect, Either } from "effect"
import { isObject, object } from "../../agents/json.ts"
import type { AgentSessionScanner } from "../../history/AgentSessionScanner.ts"
import type { RecoverableEvent } from "../../log/ledger.ts"
import { isRecoverableEvent } from "../../log/scan.ts"
import { recordOf } from "../../registry/record.ts"
import { replayFrom } from "../../registry/recover.ts"
import { SessionRegistry } from "../../registry/SessionRegistry.ts"
import { isOpen } from "../../registry/states.ts"
import type { ConfigWriter } from "../../settings/config.ts"
import { Settings } from "../../settings/Settings.ts"
import { FileReader } from "../../system/FileReader.ts"
import { type Host, makeResolvePath } from "../../system/Host.ts"
import { forEachLine, MAX_LINE_BYTES, parseJson } from "../../system/lines.ts"
import { type SystemError, Workers } from "../../workers/Workers.ts"
import { importConfig } from "./oldConfig.ts"
import { findSessions } from "./sessions.ts"

interface OldLog {
  readonly events: ReadonlyArray<RecoverableEvent>
  readonly damagedLines: number
}

/** claude-team's log. A damaged line costs that line alone, and a missing file has no events. */
const readOldLog = (path: string): Effect.Effect<OldLog, FileError, FileReader> =>
  Effect.gen(function* () {
    const decoder = new TextDecoder()
    const events: Array<RecoverableEvent> = []
    let damagedLines = 0
    const take = (line: Uint8Array | undefined): void => {
      const text = decoder.decode(line)
      const json = parseJson(text)
      const event = isObject(json) && { worker_id: null, ...json, data: object(json.data) }
      if (isRecoverableEvent(event)) events.push(event)
      else if (text.trim() !== "") damagedLines++
    }
    const { offset, skipped } = yield* forEachLine(path, 0, take)
    take(yield* (yield* FileReader).read(path, offset, MAX_LINE_BYTES))
    if (events.length === 0 && damagedLines > 1) {
      return yield* new FileError({
        path,
        message: `${path} holds no event. Its lines must each be one JSON object, as claude-team wrote them.`,
      })
    }
    return { events, damagedLines: damagedLines + skipped }
  })

/** The tool moved its folder when it changed its name. */
const DEFAULT_FOLDERS = ["~/.maniple", "~/.claude-team"]
const FILES = { log: "events.jsonl", config: "config.json" }

const findFolder = Effect.fnUntraced(function* (given: string | undefined) {
  const [reader, { join }, resolve] = yield* Effect.all([FileReader, Path.Path, makeResolvePath])
  const folders = (given === undefined ? DEFAULT_FOLDERS : [given]).map((folder) => resolve(folder))
  for (const folder of folders) {
    const files = yield* Effect.forEach(Object.values(FILES), (name) => reader.stat(join(folder, name)))
    if (!files.some((file) => file?.kind === "file")) continue
    if ((yield* reader.realPath(folder)) !== (yield* reader.realPath((yield* Settings).home))) return folder
    return yield* new InvalidInputError({
      message: `${folder} is muster's own home. Name claude-team's folder, and keep MUSTER_HOME apart from it.`,
    })
  }
  return yield* new FileError({
    path: folders.join(", "),
    message: `There is no ${FILES.log} or ${FILES.config} in ${folders.join(" or ")}. Name the folder that claude-team used.`,
  })
})

/** A worker is live only if a pane's process holds its session: after a restart its pane id belongs to a stranger. */
const revive = Effect.fnUntraced(function* (ids: ReadonlySet<string>) {
  const workers = yield* Workers
  const stopped = (yield* (yield* SessionRegistry).list).filter(
    ({ session_id, worker_state, agent_session_id }) =>
      ids.has(session_id) && worker_state === "stopped" && agent_session_id !== null,
  )
  const panes = stopped.length === 0 ? [] : yield* workers.discover
  const held = stopped.flatMap(({ name, agent_session_id }) => {
    const pane = panes.find(({ sessionId }) => sessionId === agent_session_id)
    return pane === undefined ? [] : [{ name, pane }]
  })
  const outcomes = yield* Effect.forEach(held, ({ name, pane }) =>
    Effect.match(workers.adopt(pane.terminalId), {
      onSuccess: () => Either.right(name),
      onFailure: ({ message }) => Either.left(`${name} runs in ${pane.terminalId}, but stays stopped: ${message}`),
    }),
  )
  return { live: Array.getRights(outcomes), warnings: Array.getLefts(outcomes) }
})

/**
 * Takes over claude-team's workers and settings. It writes nothing in that tool's folder and types into no pane.
 * Repeating it adds only what is new. It also turns on `mcp.allow_permission_changes`: tell the user if
 * the report's `settings` hold that key.
 */
export const importClaudeTeam: (
  dir?: string,
) => Effect.Effect<
  ImportReport,
  SystemError | AgentSessionScanError | InvalidInputError,
  Workers | SessionRegistry | AgentSessionScanner | Host | ConfigWriter
> = Effect.fn("importClaudeTeam")(function* (given?: string) {
  const { join } = yield* Path.Path
  const dir = yield* findFolder(given)
  const { events, damagedLines } = yield* readOldLog(join(dir, FILES.log))
  const { entries } = replayFrom(null, events)
  const records = [...entries].map(([id, entry]) => recordOf(id, entry))
  const sessions = yield* findSessions(records.filter(isOpen))
  const located = [...sessions].map(([id, session]): RecoverableEvent => ({
    ts: session.lastActiveAt,
    type: "worker_updated",
    worker_id: id,
    data: {
      agent_session_id: session.id,
      transcript_path: session.transcriptPath,
      last_event_ts: entries.get(id)?.last_event_ts,
    },
  }))
  const report = yield* (yield* SessionRegistry).recoverFromEvents(null, [...events, ...located])
  const config = yield* importConfig(join(dir, FILES.config), report.skipped > 0)
  const { live, warnings } = yield* revive(new Set(entries.keys()))
  return { ...report, dir, live, settings: config.settings, damagedLines, warnings: [...config.warnings, ...warnings] }
})
