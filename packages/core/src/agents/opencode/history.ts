import { Effect } from "effect"
import { containing } from "../../system/bytes.ts"
import { FileReader } from "../../system/FileReader.ts"
import type { Agent } from "../Agent.ts"
import type { Entry, Meter, TranscriptFile } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { sessionAt, sessionFolders } from "./sessions.ts"
import { REFUSED } from "./signals.ts"

/** What a session is called until the model or a person names it. */
const UNTITLED = /^(New|Child) session - \d{4}-/

const fileAt = (path: string, home: string): TranscriptFile => ({
  agent: "opencode",
  home,
  path,
  id: path.replace(/^.*\/|\.jsonl$/g, ""),
})

const entries = (record: JsonObject): ReadonlyArray<Entry> => {
  const [key, text, id, error] = [
    string(record.message),
    string(record.text) ?? "",
    String(record.id),
    string(record.error),
  ]
  switch (record.type) {
    case "prompt":
      return [{ kind: "user", text }]
    case "text":
      return [{ kind: "reply", key, text }]
    case "reasoning":
      return [{ kind: "reply", key, thinking: text }]
    case "summary":
      return [{ kind: "notice", text: `Conversation compacted.\n\n${text}` }]
    case "call":
      return [{ kind: "reply", key, call: { id, name: String(record.tool), input: record.input ?? {} } }]
    case "result": {
      const outcome = {
        result: error ?? string(record.output),
        isError: error !== undefined || undefined,
        denied: REFUSED.test(error ?? "") || undefined,
        subagent: string(record.subagent),
      }
      const typed = record.tool === "question" ? string(record.output) : undefined
      return [{ kind: "outcome", callId: id, done: true, typed, update: (call) => ({ ...call, ...outcome }) }]
    }
    case "response":
      if (record.outcome === "interrupted") return [{ kind: "end" }, { kind: "notice", text: "Interrupted." }]
      return error === undefined ? [{ kind: "end" }] : [{ kind: "end" }, { kind: "notice", text: error }]
    default:
      return []
  }
}

const meter: Meter = {
  only: containing('"type":"response"', 20),
  read: ({ type, timestamp, model, tokens, cost }) => {
    const { input, output, reasoning, cache } = object(tokens)
    const counts = {
      input: number(input) ?? 0,
      output: (number(output) ?? 0) + (number(reasoning) ?? 0),
      cacheWrite: number(object(cache).write) ?? 0,
      cacheRead: number(object(cache).read) ?? 0,
    }
    if (type !== "response" || !Object.values(counts).some(Boolean)) return []
    // A fork gives its copies new ids, and keeps their times. A model that OpenCode can't price costs 0.
    const key = JSON.stringify([timestamp, model, counts])
    return [{ kind: "response", key, model: string(model), ...counts, usd: number(cost) || undefined }]
  },
}

export const opencodeHistory: Agent["history"] = {
  list: (home, { skip }) =>
    Effect.gen(function* () {
      const files = yield* FileReader
      const folders = yield* Effect.catchAll(sessionFolders(home), (error) => Effect.as(skip(error), []))
      const lists = yield* Effect.forEach(folders, (folder) =>
        files.list(folder).pipe(
          Effect.map((found) => found.map(({ name }) => fileAt(`${folder}/${name}`, home))),
          Effect.catchAll((error) => Effect.as(skip(error), [])),
        ),
      )
      return lists.flat()
    }),
  recognises: ({ type }) => type === "opencode.session",
  fileAt,
  head: ({ id, path }) =>
    Effect.map(sessionAt(path), ({ cwd, parent, began }) =>
      cwd === undefined
        ? undefined
        : {
            id,
            cwd: string(cwd) ?? null,
            branch: null,
            subagent: Boolean(parent),
            parent: string(parent),
            began: number(began),
          },
    ),
  parser: () => ({ entries }),
  meter,
  titles: Effect.succeed(({ path }) =>
    Effect.map(sessionAt(path), ({ title }) => (UNTITLED.test(String(title)) ? undefined : string(title))),
  ),
  resumeCommand: (id) => ["opencode", "--session", id],
}
