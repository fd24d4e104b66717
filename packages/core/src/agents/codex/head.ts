import { Effect } from "effect"
import { LF, parseJson } from "../../system/lines.ts"
import type { AgentHistory, Head, TranscriptFile } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { forEachRecord, timeOf } from "../records.ts"
import { tagged, textsOf } from "../text.ts"

/** A pre-envelope rollout has named its directory 50 KB in at the latest. */
const HEAD_BYTES = 2 ** 20
/** Line 1 is 25 KB, nearly all of it the instructions, which follow what a scan needs. */
const BRIEF_BYTES = 1536
const decoder = new TextDecoder()

const fromMeta = (meta: JsonObject, file: TranscriptFile): Head => {
  const { subagent } = object(meta.source)
  const base = object(meta.history_base)
  const [baseId, bytes] = [string(base.thread_id), number(base.end_byte_offset)]
  return {
    // A subagent's `session_id` is its parent's.
    id: string(meta.id) ?? file.id,
    cwd: string(meta.cwd) || null,
    branch: string(object(meta.git).branch) ?? null,
    subagent: subagent !== undefined,
    parent:
      subagent === undefined
        ? undefined
        : (string(meta.parent_thread_id) ?? string(object(object(subagent).thread_spawn).parent_thread_id)),
    began: timeOf(meta),
    base: baseId !== undefined && bytes !== undefined ? { id: baseId, bytes } : undefined,
    ownFrom: number(meta.subagent_history_start_ordinal),
  }
}

export const briefHead: AgentHistory["briefHead"] = (file, start) => {
  const end = start.indexOf(LF)
  const text = decoder.decode(start.subarray(0, end === -1 ? BRIEF_BYTES : end))
  const line = end === -1 ? `${text.slice(0, text.indexOf(',"base_instructions":'))}}}` : text
  const { type, payload } = object(parseJson(line))
  const meta = object(payload)
  return type === "session_meta" && meta.cwd && "source" in meta ? fromMeta(meta, file) : undefined
}

export const head: AgentHistory["head"] = (file) =>
  Effect.gen(function* () {
    let found: Head | undefined
    yield* forEachRecord(file.path, { to: HEAD_BYTES }, (record) => {
      const payload = object(record.payload)
      if (record.type === "session_meta") found ??= fromMeta(payload, file)
      // Pre-envelope, line 1 is a bare header and only the injected environment names the directory.
      else if (record.type === undefined && "id" in record) found ??= fromMeta(record, file)
      else {
        const context = textsOf(record.content ?? payload.content).find((it) => it.startsWith("<environment_context>"))
        const cwd = record.type === "turn_context" ? string(payload.cwd) : tagged(context ?? "", "cwd")
        if (cwd) found = { ...(found ?? fromMeta({}, file)), cwd }
      }
      return !found?.cwd
    })
    return found
  })
