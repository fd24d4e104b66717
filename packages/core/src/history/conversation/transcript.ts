import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import type { Head, TranscriptFile } from "../../agents/AgentHistory.ts"
import type { Agents } from "../../agents/Agents.ts"
import { readerOf } from "../../agents/histories.ts"
import { forEachRecord, type RecordOptions, type RecordVisitor } from "../../agents/records.ts"
import type { FileReader } from "../../system/FileReader.ts"
import type { LinesRead } from "../../system/lines.ts"

/** A conversation's bytes: the beginnings of the files that it was forked or rewound from, and then its own file. */
export interface Transcript {
  readonly file: TranscriptFile
  readonly head: Head | undefined
  readonly parts: ReadonlyArray<{ readonly path: string; readonly bytes: number }>
}

/** Follows the chain of bases as far as their files still exist. */
export const openTranscript = (
  file: TranscriptFile,
  knownHead?: Head,
): Effect.Effect<Transcript, FileError, Agents | FileReader> =>
  Effect.gen(function* () {
    const history = yield* readerOf(file)
    const head = knownHead ?? (yield* history.head(file))
    const parts = [{ path: file.path, bytes: Infinity }]
    for (let base = head?.base; base !== undefined && history.base !== undefined;) {
      const path = yield* history.base(file, base.id)
      if (path === undefined || parts.some((part) => part.path === path)) break
      parts.unshift({ path, bytes: base.bytes })
      base = (yield* history.head({ ...file, path }))?.base
    }
    return { file, head, parts }
  })

/** `forEachRecord` over all parts, with offsets as if they were one file. */
export const forEachRecordOf = (
  { parts }: Transcript,
  { from = 0, to = Infinity, ...options }: RecordOptions,
  visit: RecordVisitor,
): Effect.Effect<LinesRead, FileError, FileReader> =>
  Effect.gen(function* () {
    let read = { offset: from, skipped: 0 }
    let origin = 0
    let stopped = false
    for (const { path, bytes } of parts) {
      if (!stopped && from < origin + bytes) {
        const { offset, skipped } = yield* forEachRecord(
          path,
          { from: Math.max(0, from - origin), to: Math.min(bytes, to - origin), ...options },
          (record, start) => !(stopped = visit(record, origin + start) === false),
        )
        read = { offset: origin + offset, skipped: read.skipped + skipped }
      }
      origin += bytes
    }
    return read
  })
