import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { containing } from "../../system/bytes.ts"
import { FileReader } from "../../system/FileReader.ts"
import { LF, parseJson } from "../../system/lines.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import type { AgentHistory, Head, LiveState, TranscriptFile } from "../AgentHistory.ts"
import { type JsonObject, number, object, string } from "../json.ts"
import { forEachRecord, timeOf } from "../records.ts"
import { tagged, textsOf } from "../text.ts"
import { parser } from "./entries.ts"
import { meter } from "./meter.ts"
import { makeRewinds } from "./rewinds.ts"
import { byCurrency, findRollout, listRollouts, type Rollout, rolloutAt } from "./rollouts.ts"

/** A pre-envelope rollout has named its directory 50 KB in at the latest. */
const HEAD_BYTES = 2 ** 20
/** Line 1 is 25 KB, nearly all of it the instructions, which follow what a scan needs. */
const BRIEF_BYTES = 1536
const decoder = new TextDecoder()

const fromMeta = (meta: JsonObject, file: TranscriptFile): Head => {
  const { subagent } = object(meta.source)
  const id = string(meta.id) ?? file.id
  const isSubagent = subagent !== undefined || typeof meta.parent_thread_id === "string"
  // A subagent's `session_id` is that of the session at the top.
  const parents = [
    meta.parent_thread_id,
    object(object(subagent).thread_spawn).parent_thread_id,
    meta.session_id,
    meta.forked_from_id,
  ]
  const base = object(meta.history_base)
  const [baseId, bytes] = [string(base.thread_id), number(base.end_byte_offset)]
  return {
    id,
    cwd: string(meta.cwd) || null,
    branch: string(object(meta.git).branch) ?? null,
    subagent: isSubagent,
    parent: isSubagent ? parents.map(string).find((parent) => parent !== undefined && parent !== id) : undefined,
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

/** Little follows the end of a turn, so a tail this long without one is the middle of a turn. */
const TAIL_BYTES = 256 * 2 ** 10
const STATE_AFTER = new Map<unknown, LiveState>([
  ["task_started", "busy"],
  ["task_complete", "idle"],
  ["turn_aborted", "idle"],
])
const isEvent = containing('"event_msg"', 200)

/** A wait for approval is never recorded, so it reads as `busy`. A turn from before `openedAt` ended with a crash. */
const stateOf = (path: string, openedAt: number): Effect.Effect<LiveState, FileError, FileReader> =>
  Effect.gen(function* () {
    const from = Math.max(0, ((yield* (yield* FileReader).stat(path))?.size ?? 0) - TAIL_BYTES)
    let state: LiveState = from > 0 ? "busy" : "unknown"
    yield* forEachRecord(path, { from, only: isEvent }, (record) => {
      state = (timeOf(record) ?? Infinity) < openedAt ? "idle" : (STATE_AFTER.get(object(record.payload).type) ?? state)
    })
    return state
  })

/** A session runs while a process has its writer's lock open. Versions without that lock tell nothing. */
export const running: AgentHistory["running"] = (home, files) =>
  Effect.gen(function* () {
    const processes = yield* ProcessTracker
    const folder = `${home}/thread-writer-locks`
    const locks = new Set((yield* (yield* FileReader).list(folder)).map(({ name }) => name))
    const states = new Map<string, LiveState>()
    const locked = files.filter(({ id }) => locks.has(`${id}.lock`))
    const holders = locked.length === 0 ? [] : yield* processes.holders(locked.map(({ id }) => `${folder}/${id}.lock`))
    for (const [at, { id, path }] of locked.entries()) {
      const holder = holders[at]?.[0]
      if (holder) states.set(id, yield* stateOf(path, (yield* processes.inspect(holder.pid)).startedAt ?? 0))
    }
    return states
  })

const BARE_ITEMS: ReadonlyArray<unknown> = ["message", "reasoning", "function_call", "function_call_output"]

const list: AgentHistory["list"] = (home, { skip }) =>
  Effect.map(listRollouts(home, skip), (rollouts) => {
    const current = new Map<string, Rollout>()
    for (const rollout of rollouts) {
      const rival = current.get(rollout.id)
      if (rival === undefined || byCurrency(rollout, rival) > 0) current.set(rollout.id, rollout)
    }
    return rollouts.map(({ id, path }) => ({
      agent: "codex",
      home,
      path,
      id,
      superseded: current.get(id)?.path !== path,
    }))
  })

/** Only threads that have a name are listed, and the last name counts. */
const threadNames = (home: string): Effect.Effect<ReadonlyMap<unknown, string>, FileError, FileReader> =>
  Effect.gen(function* () {
    const names = new Map<unknown, string>()
    yield* forEachRecord(`${home}/session_index.jsonl`, {}, ({ id, thread_name }) => {
      if (typeof thread_name === "string") names.set(id, thread_name)
    })
    return names
  })

export const codexHistory: AgentHistory = {
  list,
  recognises: (record) =>
    "payload" in record || "record_type" in record || "instructions" in record || BARE_ITEMS.includes(record.type),
  fileAt: (path, ownHome) => {
    const [, home = ownHome] = /^(.*)\/(?:sessions\/\d{4}\/\d\d\/\d\d|archived_sessions)\/[^/]+$/.exec(path) ?? []
    const name = path.slice(path.lastIndexOf("/") + 1)
    return { agent: "codex", home, path, id: rolloutAt(path, name)?.id ?? name.replace(/\.jsonl(\.zst)?$/, "") }
  },
  head,
  headFinder:
    (file) =>
    ({ type, payload }) =>
      type === "session_meta" && object(payload).cwd ? fromMeta(object(payload), file) : undefined,
  briefHead,
  base: ({ home }, id) =>
    Effect.map(
      listRollouts(home, Effect.fail),
      (rollouts) =>
        rollouts
          .filter(({ fileId }) => fileId === id)
          .sort(byCurrency)
          .at(-1)?.path,
    ),
  current: ({ home, id }) => findRollout(home, id),
  parser,
  rewinds: makeRewinds,
  meter,
  titles: Effect.map(
    Effect.cachedFunction(threadNames),
    (namesIn) =>
      ({ home, id }) =>
        Effect.map(namesIn(home), (names) => names.get(id)),
  ),
  running,
  resumeCommand: (id) => ["codex", "resume", id],
}
