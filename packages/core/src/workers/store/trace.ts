import type { FileError, SettingsError, WorkerRecord } from "@muster/contracts"
import { Clock, Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { object, string } from "../../agents/json.ts"
import { FileReader } from "../../system/FileReader.ts"
import { forEachLine, parseLine } from "../../system/lines.ts"
import type { Attempt } from "./outbox.ts"
import { followerFor } from "./records.ts"
import { isPromptOf, step, type Trace, turnsOf } from "./turns.ts"

export const traceFrom = (offset: number): Trace => ({ offset, ended: [] })

/** Folds what the transcript has gained into the trace. */
export const extendTrace = (
  worker: Pick<WorkerRecord, "agent_type">,
  path: string,
  known: Trace,
): Effect.Effect<Trace, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { signals } = yield* followerFor(worker)
    let trace = known
    const { offset } = yield* forEachLine(path, known.offset, (line, start, end) => {
      const record = object(parseLine(line))
      for (const signal of signals(record)) {
        trace = step(trace, signal, { start, end, at: Date.parse(string(record.timestamp) ?? "") || 0 })
      }
    })
    return { ...trace, offset }
  })

export const sizeOf = (path: string | null): Effect.Effect<number, FileError, FileReader> =>
  path === null
    ? Effect.succeed(0)
    : Effect.map(
        Effect.flatMap(FileReader, (files) => files.stat(path)),
        (file) => file?.size ?? 0,
      )

/** How far each open turn has been read, so that a watcher reads only new bytes. An entry goes with its record. */
const traces = new WeakMap<WorkerRecord, Trace>()

/** The turns of a worker's transcript that the log doesn't have whole. */
export const unloggedTurns = (
  record: WorkerRecord,
): Effect.Effect<Trace, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    const { transcript_path: path, transcript_offset: offset } = record
    const size = yield* sizeOf(path)
    if (path === null || size <= offset) return traceFrom(size)
    const cached = traces.get(record)
    const known = cached !== undefined && cached.offset <= size ? cached : traceFrom(offset)
    const trace = known.offset === size ? known : yield* extendTrace(record, path, known)
    traces.set(record, trace)
    return trace
  })

export const attemptAt = (record: WorkerRecord, steers: boolean): Effect.Effect<Attempt, FileError, FileReader> =>
  Effect.gen(function* () {
    const { process, transcript_path: transcriptPath, transcript_offset: offset } = record
    const size = yield* sizeOf(transcriptPath)
    return { at: yield* Clock.currentTimeMillis, process, transcriptPath, offset, size, steers, typed: false }
  })

/** The key of the turn that holds a text which was sent in this attempt. */
export const turnHolding = (
  record: WorkerRecord,
  text: string,
  attempt: Attempt,
): Effect.Effect<string | undefined, FileError | SettingsError, Agents | FileReader> =>
  Effect.gen(function* () {
    for (const path of new Set([attempt.transcriptPath, record.transcript_path])) {
      if (path === null) continue
      const wasCut =
        (path === record.transcript_path && record.transcript_offset < attempt.offset) ||
        (yield* sizeOf(path)) < attempt.size
      const { offset, size } = path === attempt.transcriptPath && !wasCut ? attempt : { offset: 0, size: 0 }
      const turn = turnsOf(yield* extendTrace(record, path, traceFrom(offset))).find(({ prompts }) =>
        prompts.some(
          (prompt) => prompt.start >= size && (size > 0 || prompt.at >= attempt.at) && isPromptOf(prompt.text, text),
        ),
      )
      if (turn) return turn.key
    }
    return undefined
  })
