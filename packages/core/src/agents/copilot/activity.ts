import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { PendingCall } from "../abilities.ts"
import { type JsonObject, object, string } from "../json.ts"
import { forEachRecord, timeOf } from "../records.ts"
import { isSubagents, ofType, promptOf } from "./events.ts"

/** What a session is doing, by its events alone. True only while a process holds the session. */
export interface Activity {
  readonly state: "busy" | "waiting" | "idle"
  /** The time of the last event that counts, and of the last prompt. */
  readonly since: number | undefined
  readonly promptedAt: number
  /** What awaits a person's permission, oldest first, subagents' calls too. `subject` is what its dialog shows of it. */
  readonly requests: ReadonlyArray<PendingCall & { readonly subject: string }>
  readonly questions: ReadonlyArray<PendingCall>
}

const only = ofType(
  ...[
    "user.message",
    "assistant.turn_",
    "tool.execution_",
    "permission.requested",
    "permission.completed",
    "subagent.",
  ],
  ...["abort", "session.error", "session.resume", "session.shutdown", "session.compaction_"],
)

export const readActivity = (path: string, from: number): Effect.Effect<Activity, FileError, FileReader> =>
  Effect.gen(function* () {
    const working = new Set<unknown>()
    const [calls, asked] = [new Map<unknown, PendingCall>(), new Map<unknown, JsonObject>()]
    let [since, promptedAt]: [number | undefined, number] = [undefined, 0]
    yield* forEachRecord(path, { from, only }, (event) => {
      const { type, agentId } = event
      const data = object(event.data)
      const { toolCallId: id, requestId } = data
      since = timeOf(event)
      if (promptOf(event) !== undefined) [promptedAt] = [since ?? 0, working.add("turn")]
      if (type === "tool.execution_start")
        calls.set(id, { id: String(id), tool: String(data.toolName), input: data.arguments })
      else if (type === "tool.execution_complete") calls.delete(id)
      else if (type === "permission.requested" && data.resolvedByHook !== true)
        asked.set(requestId, object(data.permissionRequest))
      else if (type === "permission.completed") asked.delete(requestId)
      else if (type === "subagent.started") working.add(agentId ?? id)
      else if (type === "subagent.completed" || type === "subagent.failed") working.delete(agentId ?? id)
      else if (isSubagents(event)) return
      else if (type === "assistant.turn_start") working.add("turn")
      else if (type === "assistant.turn_end" || type === "session.error") working.delete("turn")
      else if (type === "session.compaction_start") working.add("compaction")
      else if (type === "session.compaction_complete") working.delete("compaction")
      else if (type === "abort" || type === "session.resume" || type === "session.shutdown")
        for (const open of [working, calls, asked]) open.clear()
    })
    const requests = [...asked].map(([id, request]) => {
      const { toolCallId, kind, fullCommandText: command, fileName, path, url } = request
      // A subagent's call may be written only after its request.
      const { tool, input } =
        calls.get(toolCallId) ??
        (command ? { tool: "bash", input: { command } } : { tool: String(kind), input: request })
      return { id: String(id), tool, input, subject: string(command ?? fileName ?? path ?? url) ?? "" }
    })
    const questions = [...calls.values()].filter(({ tool }) => tool === "ask_user")
    const state = requests.length + questions.length > 0 ? "waiting" : working.size > 0 ? "busy" : "idle"
    return { state, since, promptedAt, requests, questions }
  })
