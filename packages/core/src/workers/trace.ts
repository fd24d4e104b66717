import type { AgentName, FileError, WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import { DRIVERS } from "../agents/drivers.ts"
import { object, string } from "../agents/json.ts"
import { FileReader } from "../system/FileReader.ts"
import { forEachLine, parseLine } from "../system/lines.ts"
import { type Task, WorkersRuntime } from "./context.ts"
import { step, type Trace } from "./turns.ts"

export const traceFrom = (offset: number): Trace => ({ offset, ended: [] })

/** Folds what the transcript has gained into the trace. */
export const extendTrace = (
  agent: AgentName,
  path: string,
  known: Trace,
): Effect.Effect<Trace, FileError, FileReader> =>
  Effect.gen(function* () {
    let trace = known
    const { offset } = yield* forEachLine(path, known.offset, (line, start, end) => {
      const record = object(parseLine(line))
      for (const signal of DRIVERS[agent].signals(record)) {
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

/** The turns of a worker's transcript that the log doesn't have whole. */
export const unloggedTurns = (record: WorkerRecord): Task<Trace> =>
  Effect.gen(function* () {
    const { session_id: id, transcript_path: path, transcript_offset: offset } = record
    const size = yield* sizeOf(path)
    if (path === null || size <= offset) return traceFrom(size)
    const { traces } = yield* WorkersRuntime
    const start = `${offset}:${path}`
    const cached = traces.get(id)
    const known = cached?.start === start && cached.trace.offset <= size ? cached.trace : traceFrom(offset)
    const trace = known.offset === size ? known : yield* extendTrace(record.agent_type, path, known)
    traces.set(id, { start, trace })
    return trace
  })
