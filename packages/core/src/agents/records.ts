import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { forEachLine, type LinesRead, type LineVisitor, parseLine, STEADY_READ } from "../system/lines.ts"
import { unpacking } from "../system/zstd.ts"
import { isObject, type JsonObject } from "./json.ts"

export interface RecordOptions {
  /** A byte offset at which a line starts. */
  readonly from?: number
  /** Read no line that starts at or after this offset. */
  readonly to?: number
  /** Lines that fail this test are not parsed. */
  readonly only?: (line: Uint8Array) => boolean
  /** Tried before parsing a line. */
  readonly brief?: (line: Uint8Array) => JsonObject | undefined
  /** Told of each line that is neither blank nor a record. */
  readonly onBroken?: () => void
}

/** Return false to stop. */
export type RecordVisitor = (record: JsonObject, start: number) => boolean | void

const CLOSING_BRACE = 0x7d
const isSpace = (byte: number): boolean => byte === 0x20 || byte === 0x0d || byte === 0x09

/**
 * Visits each record of a transcript, plain or compressed. A last line without an LF counts if it is a whole record,
 * and otherwise waits for its end. `skipped` counts the over-long lines.
 */
export const forEachRecord = (
  path: string,
  { from = 0, to = Infinity, only, brief, onBroken }: RecordOptions,
  visit: RecordVisitor,
): Effect.Effect<LinesRead, FileError, FileReader> => {
  const visitLine: LineVisitor = (line, start) => {
    if (start >= to) return false
    if (only !== undefined && !only(line)) return true
    const record = brief?.(line) ?? parseLine(line)
    if (isObject(record)) return visit(record, start)
    if (!line.every(isSpace)) onBroken?.()
    return true
  }
  // A search by `only` mostly goes to the end.
  const lines = forEachLine(path, from, visitLine, only && STEADY_READ)
  return Effect.map(
    path.endsWith(".zst") ? Effect.provideServiceEffect(lines, FileReader, unpacking(path)) : lines,
    ({ offset, skipped, unfinished }) => {
      const whole = offset < to && unfinished?.findLast((byte) => !isSpace(byte)) === CLOSING_BRACE
      const record = whole ? parseLine(unfinished) : undefined
      if (!whole || !isObject(record)) return { offset, skipped }
      if (only === undefined || only(unfinished)) visit(record, offset)
      return { offset: offset + unfinished.length, skipped }
    },
  )
}

/** Epoch milliseconds of a record's `timestamp`. */
export const timeOf = ({ timestamp }: JsonObject): number | undefined =>
  (typeof timestamp === "string" && Date.parse(timestamp)) || undefined
