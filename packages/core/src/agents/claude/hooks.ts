import type { ToolRequest } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { forEachLine, parseLine } from "../../system/lines.ts"
import { type AgentTerminal, FOLDER_VARIABLE, type Reading } from "../abilities.ts"
import { array, isObject, type JsonObject, object, string } from "../json.ts"

/** Hooks add only what the transcript and status file lack, so a pane adopted without them works too. */
const FILES = { SessionStart: "sessions.jsonl", PermissionRequest: "requests.jsonl" } as const
/** Only the latest payloads matter, and a worker that runs for days writes many. */
const TAIL_BYTES = 2 ** 20

/** The user's own `--settings`, plus hooks that append their payload to the worker's folder. */
export const withHooks = (settings: JsonObject): JsonObject => {
  const hooks = object(settings.hooks)
  const ours = Object.entries(FILES).map(([event, file]) => {
    const command = `{ cat; echo; } >> "$${FOLDER_VARIABLE}/${file}"`
    return [event, [...array(hooks[event]), { hooks: [{ type: "command", command }] }]]
  })
  return { ...settings, hooks: { ...hooks, ...Object.fromEntries(ours) } }
}

const payloads = (folder: string, event: keyof typeof FILES): Reading<ReadonlyArray<JsonObject>> =>
  Effect.gen(function* () {
    const path = `${folder}/${FILES[event]}`
    const size = (yield* (yield* FileReader).stat(path))?.size ?? 0
    const found: Array<unknown> = []
    yield* forEachLine(path, Math.max(0, size - TAIL_BYTES), (line) => void found.push(parseLine(line)))
    return found.filter(isObject)
  })

/** Newest first. A subagent's requests are here too, though its calls aren't in the session's transcript. */
export const permissionRequests = (folder: string): Reading<ReadonlyArray<ToolRequest>> =>
  Effect.map(payloads(folder, "PermissionRequest"), (all) =>
    all.map(({ tool_name, tool_input }) => ({ tool: string(tool_name) ?? "", input: tool_input })).reverse(),
  )

export const laterSessions: AgentTerminal["laterSessions"] = (record, _home, folder) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const starts = (yield* payloads(folder, "SessionStart")).filter(({ agent_id }) => agent_id === undefined)
    const known = starts.findLastIndex(({ session_id }) => session_id === record.agent_session_id)
    // The status file can name a session before its hook has run: the earlier ones are then not later.
    if (known === -1 && record.agent_session_id !== null) return []
    return yield* Effect.forEach(starts.slice(known + 1), ({ session_id, transcript_path }) =>
      Effect.map(files.stat(String(transcript_path)), (file) => ({
        id: String(session_id),
        transcriptPath: file && String(transcript_path),
      })),
    )
  })
