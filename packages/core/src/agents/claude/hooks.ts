import type { ToolRequest } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { type AgentTerminal, FOLDER_VARIABLE, type Lookup } from "../abilities.ts"
import { array, type JsonObject, object, string } from "../json.ts"
import { lastRecords } from "../requests.ts"

/** Hooks add only what the transcript and status file lack, so a pane adopted without them works too. */
const FILES = { SessionStart: "sessions.jsonl", PermissionRequest: "requests.jsonl" } as const

/** The user's own `--settings`, plus hooks that append their payload to the worker's folder. */
export const withHooks = (settings: JsonObject): JsonObject => {
  const hooks = object(settings.hooks)
  const ours = Object.entries(FILES).map(([event, file]) => {
    const command = `{ cat; echo; } >> "$${FOLDER_VARIABLE}/${file}"`
    return [event, [...array(hooks[event]), { hooks: [{ type: "command", command }] }]]
  })
  return { ...settings, hooks: { ...hooks, ...Object.fromEntries(ours) } }
}

/** Newest first, with the time of the newest. A subagent's requests are here too. */
export const permissionRequests = (
  folder: string,
): Lookup<{ readonly requests: ReadonlyArray<ToolRequest>; readonly writtenAt: number }> =>
  Effect.gen(function* () {
    const path = `${folder}/${FILES.PermissionRequest}`
    // The time is read first, so that it is never that of a later request than those read.
    const writtenAt = (yield* (yield* FileReader).stat(path))?.mtimeMs ?? 0
    const all = yield* lastRecords(path)
    const requests = all.map(({ tool_name, tool_input }) => ({ tool: string(tool_name) ?? "", input: tool_input }))
    return { requests: requests.reverse(), writtenAt }
  })

export const laterSessions: AgentTerminal["laterSessions"] = (record, _home, folder) =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const starts = (yield* lastRecords(`${folder}/${FILES.SessionStart}`)).filter(
      ({ agent_id, session_id }) => agent_id === undefined && session_id !== undefined,
    )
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
