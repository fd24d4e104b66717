import type { FileError, Message } from "@muster/contracts"
import { Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { readerOf } from "../../agents/histories.ts"
import type { JsonObject } from "../../agents/json.ts"
import { timeOf } from "../../agents/records.ts"
import type { FileInfo, FileReader } from "../../system/FileReader.ts"
import { isoTime } from "../../time.ts"
import { markOf, onlyGrew } from "../mark.ts"
import { Assembler, type Draft } from "./assembler.ts"
import type { Position } from "./position.ts"
import { forEachRecordOf, type Transcript } from "./transcript.ts"

const START = { checkpoint: { offset: 0, index: 0 }, seen: 0, skipped: 0 }
export const STRETCH_BYTES = 4 * 2 ** 20

export interface Changes {
  readonly position: Position
  /** The file is no longer the one that was read before, so it was read from its start. */
  readonly reset: boolean
  /** A record that was read may have withdrawn earlier ones. */
  readonly mayHaveWithdrawn: boolean
}

export interface ChangeOptions<R> {
  /** Runs after each stretch of a long file. */
  readonly rest?: Effect.Effect<void, never, R>
  /** Messages that count as changed too, by the offsets at which they begin. */
  readonly also?: ReadonlySet<number>
}

/** Gives `emit`, in order, each message that is new or has changed since `since`. */
export const readChanges = <R = never>(
  transcript: Transcript,
  info: FileInfo,
  since: Position | undefined,
  emit: (draft: Draft) => void,
  { rest, also }: ChangeOptions<R> = {},
): Effect.Effect<Changes, FileError, Agents | FileReader | R> =>
  Effect.gen(function* () {
    const { file, head } = transcript
    const reset = since !== undefined && !(yield* onlyGrew(file.path, info, since.mark))
    const mark = yield* markOf(file.path, info)
    const history = yield* readerOf(file)
    const { entries, stateful, only } = history.parser(file, head)
    const rewinds = history.rewinds?.()
    const before = since === undefined || reset ? START : since
    const start = stateful || also ? START.checkpoint : before.checkpoint

    const isChanged = ({ changedAt, offset }: Draft): boolean => changedAt >= before.seen || also?.has(offset) === true
    const assembler = new Assembler(start, (draft) => (isChanged(draft) ? emit(draft) : undefined))
    let mayHaveWithdrawn = false
    const assemble = (record: JsonObject, offset: number): void => {
      if (rewinds?.suspects(record, start.offset === 0)) mayHaveWithdrawn = true
      const found = entries(record)
      if (found.length > 0) assembler.add(found, offset, record.timestamp)
    }
    // First restore the messages that were open, then read what is new: only there do skipped lines count.
    if (start.offset < before.seen) {
      yield* forEachRecordOf(transcript, { from: start.offset, to: before.seen, only }, assemble)
    }
    let { seen, skipped } = before
    for (let hasMore = true; hasMore;) {
      const end = rest === undefined ? Infinity : seen + STRETCH_BYTES
      let broken = 0
      hasMore = false
      const read = yield* forEachRecordOf(
        transcript,
        { from: seen, only, onBroken: () => broken++ },
        (record, offset) => {
          assemble(record, offset)
          hasMore = offset >= end
          return !hasMore
        },
      )
      seen = read.offset
      skipped += broken + read.skipped
      if (hasMore && rest !== undefined) yield* rest
    }
    return { position: { mark, checkpoint: assembler.finish(seen), seen, skipped }, reset, mayHaveWithdrawn }
  })

export const messageId = (agent: string, sessionId: string, index: number): string =>
  `${agent}-${sessionId.slice(0, 8)}-${index}`

export const toMessage = (id: string, draft: Draft, withdrawn: boolean): Message => {
  const { role, content, timestamp, thinking, calls, callsFirst } = draft
  const time = timeOf({ timestamp })
  return {
    id,
    role,
    content,
    timestamp: time === undefined ? null : isoTime(time),
    ...(thinking !== "" && { thinking }),
    ...(calls.length > 0 && { toolCalls: calls }),
    ...(callsFirst && { callsFirst }),
    ...(withdrawn && { withdrawn }),
  }
}
