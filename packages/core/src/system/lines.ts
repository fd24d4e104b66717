import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "./FileReader.ts"

/** A longer line is skipped and counted. */
export const MAX_LINE_BYTES = 32 * 2 ** 20
/** Most callers that stop early stop within the first read. */
const FIRST_READ = 8 * 2 ** 10
const STEADY_READ = 256 * 2 ** 10
export const LF = 0x0a

/** `line` has no LF; `end` is the offset after it. Return false to stop. */
export type LineVisitor = (line: Uint8Array, start: number, end: number) => boolean | void

export interface LinesRead {
  /** Where to go on: after the last line visited or skipped. */
  readonly offset: number
  /** Lines over `MAX_LINE_BYTES`. */
  readonly skipped: number
  /** The last line, if the file was read to its end and that line has no LF yet. */
  readonly unfinished?: Uint8Array
}

/**
 * Visits each complete line from the byte offset `from`, in bounded memory. Only LF ends a line, so an unfinished
 * last line waits for a later call. A missing file has no lines.
 */
export const forEachLine = (
  path: string,
  from: number,
  visit: LineVisitor,
): Effect.Effect<LinesRead, FileError, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    let offset = from
    let skipped = 0
    for (let length = FIRST_READ; ;) {
      const chunk = yield* files.read(path, offset, length)
      if (chunk === undefined) return { offset, skipped }
      let start = 0
      for (let end = chunk.indexOf(LF); end !== -1; end = chunk.indexOf(LF, start)) {
        const more = visit(chunk.subarray(start, end), offset + start, offset + end + 1)
        start = end + 1
        if (more === false) return { offset: offset + start, skipped }
      }
      offset += start
      if (chunk.length < length) return { offset, skipped, unfinished: chunk.subarray(start) }
      if (start > 0) length = Math.min(length * 4, STEADY_READ)
      else if (length <= MAX_LINE_BYTES) length = Math.min(length * 4, MAX_LINE_BYTES + 1)
      else {
        const next = yield* nextLineStart(path, offset + length)
        if (next === undefined) return { offset, skipped }
        offset = next
        length = STEADY_READ
        skipped++
      }
    }
  })

const nextLineStart = (path: string, from: number): Effect.Effect<number | undefined, FileError, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    for (let offset = from; ; offset += STEADY_READ) {
      const chunk = yield* files.read(path, offset, STEADY_READ)
      if (chunk === undefined || chunk.length === 0) return undefined
      const end = chunk.indexOf(LF)
      if (end !== -1) return offset + end + 1
    }
  })

const decoder = new TextDecoder()

/** The JSON value of a text, or undefined if it has none. */
export const parseJson = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** The line's JSON value, or undefined if it is blank or broken. A BOM and a CR do no harm. */
export const parseLine = (line: Uint8Array): unknown => parseJson(decoder.decode(line))
