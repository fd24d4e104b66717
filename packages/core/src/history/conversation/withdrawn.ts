import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { readerOf } from "../../agents/histories.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { forEachRecordOf, type Transcript } from "./transcript.ts"

/** Records that the model will never see again, by offset. */
export interface Withdrawn {
  readonly now: ReadonlySet<number>
  /** Those that were withdrawn, or came back, after the offset that was asked about. */
  readonly changed: ReadonlySet<number>
}

/** It takes a reading of the whole transcript, so ask only where a record gave cause. */
export const findWithdrawn = (
  transcript: Transcript,
  seen: number,
): Effect.Effect<Withdrawn, FileError, Agents | FileReader> =>
  Effect.gen(function* () {
    const rewinds = (yield* readerOf(transcript.file)).rewinds?.()
    if (rewinds === undefined) return { now: new Set<number>(), changed: new Set<number>() }
    yield* forEachRecordOf(transcript, { to: seen }, rewinds.note)
    const before = rewinds.withdrawn()
    yield* forEachRecordOf(transcript, { from: seen }, rewinds.note)
    const now = rewinds.withdrawn()
    const changed = [...before, ...now].filter((offset) => offset < seen && before.has(offset) !== now.has(offset))
    return { now, changed: new Set(changed) }
  })
