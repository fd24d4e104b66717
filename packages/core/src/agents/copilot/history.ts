import { Effect } from "effect"
import { containing } from "../../system/bytes.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { Agent } from "../Agent.ts"
import type { Entry, Head, LiveState, Meter, Parser, TranscriptFile } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { forEachRecord, timeOf } from "../records.ts"
import { readActivity } from "./activity.ts"
import { callsOf, folderOf, isDenied, isSubagents, ofType, promptOf } from "./events.ts"
import { holderOf } from "./live.ts"
import { agentIdOf, innerSubagents, subagent, subagentRef } from "./subagents.ts"

const fileAt = (path: string, home: string): TranscriptFile => ({
  agent: "copilot",
  home,
  path,
  id: path.replace(/(\/events)?\.jsonl$/, "").replace(/^.*\//, ""),
})

const DENIED = { isError: true, denied: true }

const notice = (text: string): ReadonlyArray<Entry> => [{ kind: "end" }, { kind: "notice", text }]

const entries = (event: JsonObject): ReadonlyArray<Entry> => {
  const data = object(event.data)
  switch (event.type) {
    case "user.message": {
      const text = isSubagents(event) ? string(data.content) : promptOf(event)
      return text === undefined ? [] : [{ kind: "user", text }]
    }
    case "assistant.message": {
      const [key, text, thinking] = [string(data.messageId), string(data.content), string(data.reasoningText)]
      return [
        ...(text || thinking ? [{ kind: "reply", key, text, thinking } as const] : []),
        ...callsOf(data).map(({ id, tool, input }): Entry => ({ kind: "reply", key, call: { id, name: tool, input } })),
        { kind: "end" },
      ]
    }
    case "tool.execution_complete": {
      const result = string(object(data.result).content) ?? string(object(data.error).message) ?? ""
      const outcome = { result, isError: data.success === false || undefined, ...(isDenied(data) && DENIED) }
      const typed = /^User responded: (.*)/s.exec(result)?.[1]
      if (data.isUserRequested === true) return []
      return [
        {
          kind: "outcome",
          callId: String(data.toolCallId),
          done: true,
          typed,
          update: (call) => ({ ...call, ...outcome }),
        },
      ]
    }
    // A refusal that ends the turn leaves its call without a result, and in a terminal 1.0.102 calls it `cancelled`.
    case "permission.completed":
      return /^(denied|cancelled)/.test(String(object(data.result).kind))
        ? [{ kind: "outcome", callId: String(data.toolCallId), update: (call) => ({ ...call, ...DENIED }) }]
        : []
    case "tool.user_requested":
      return [{ kind: "notice", text: `! ${String(object(data.arguments).command)}`, typed: true }]
    case "abort":
      return notice("Interrupted.")
    case "session.error":
      return notice(String(data.message))
    case "session.compaction_complete":
      return data.success === false ? [] : notice(`Conversation compacted.\n\n${string(data.summaryContent) ?? ""}`)
    default:
      return []
  }
}

const parser = (file: TranscriptFile): Parser => {
  const own = agentIdOf(file)
  return {
    only: own === undefined ? undefined : containing(own),
    entries: (event) => {
      const started = string(event.agentId)
      if (event.type === "subagent.started" && started && started !== own) {
        const subagent = subagentRef(started, file.parent ?? file.id)
        return [
          { kind: "outcome", callId: String(object(event.data).toolCallId), update: (call) => ({ ...call, subagent }) },
        ]
      }
      return (own === undefined ? !isSubagents(event) : event.agentId === own) ? entries(event) : []
    },
  }
}

const meter: Meter = {
  only: ofType("session.usage_record"),
  read: ({ type, id, data }) => {
    const usage = object(object(data).usage)
    if (type !== "session.usage_record") return []
    const [cacheWrite, cacheRead] = [number(usage.cacheWriteTokens) ?? 0, number(usage.cacheReadTokens) ?? 0]
    // Its input includes both cached counts, and its `cost` is no money.
    const input = Math.max(0, (number(usage.inputTokens) ?? 0) - cacheWrite - cacheRead)
    const output = number(usage.outputTokens) ?? 0
    return [
      {
        kind: "response",
        key: String(usage.apiCallId ?? id),
        model: string(usage.model),
        input,
        output,
        cacheWrite,
        cacheRead,
      },
    ]
  },
}

export const copilotHistory: Agent["history"] = {
  list: (home, { skip }) =>
    Effect.flatMap(FileReader, (files) => files.list(`${home}/session-state`)).pipe(
      Effect.catchAll((error) => Effect.as(skip(error), [])),
      Effect.map((found) =>
        found.flatMap(({ name }) => (name.startsWith(".") ? [] : fileAt(`${folderOf(home, name)}/events.jsonl`, home))),
      ),
    ),
  recognises: ({ type, data }) => type === "session.start" && "sessionId" in object(data),
  fileAt,
  subagent,
  innerSubagents,
  head: ({ id, path, parent }) =>
    Effect.gen(function* () {
      let head: Head | undefined
      yield* forEachRecord(path, {}, (event) => {
        const { cwd, branch } = object(object(event.data).context)
        head = {
          id,
          cwd: string(cwd) ?? null,
          branch: string(branch) ?? null,
          subagent: parent !== undefined,
          parent,
          began: timeOf(event),
        }
        return false
      })
      return head
    }),
  parser,
  meter,
  titles: Effect.succeed(({ path, parent }) =>
    Effect.gen(function* () {
      if (parent !== undefined) return undefined
      const text = yield* (yield* FileReader).readText(path.replace(/[^/]*$/, "workspace.yaml"))
      return text && (yield* Effect.promise(() => import("./workspace.ts"))).nameIn(text)
    }),
  ),
  running: (home, files) =>
    Effect.gen(function* () {
      const states = new Map<string, LiveState>()
      for (const { id, path } of files) {
        if ((yield* holderOf(home, id)) !== undefined) states.set(id, (yield* readActivity(path, 0)).state)
      }
      return states
    }),
  resumeCommand: (id) => ["copilot", "--resume", id],
}
