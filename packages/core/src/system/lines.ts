import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "./FileReader.ts"

/** A longer line is skipped and counted. */
export const MAX_LINE_BYTES = 32 * 2 ** 20
/** Most callers that stop early stop within the first read. */
const FIRST_READ = 8 * 2 ** 10
export const STEADY_READ = 256 * 2 ** 10
export const LF = 0x0a
/** Every so many bytes, a long read lets timers, signals and sockets have their turn. */
const BYTES_PER_TURN = 32 * 2 ** 20

/** The buffer of the last read that ended. Fresh memory for each chunk costs more than filling it does. */
let idleBuffer: ArrayBuffer | undefined

/** `line` has no LF, and is overwritten after the call; `end` is the offset after it. Return false to stop. */
export type LineVisitor = (line: Uint8Array, start: number, end: number) => boolean | void

export interface LinesRead {
  /** Where to go on: after the last line visited or skipped. */
  readonly offset: number
  /** Lines over `MAX_LINE_BYTES`. */
  readonly skipped: number
  /** The last line, if the file was read to its end and that line has no LF yet. */
  readonly unfinished?: Uint8Array
}

type Visit = Effect.Effect<LinesRead, FileError, FileReader>

/**
 * Visits each complete line from the byte offset `from`, in bounded memory. Only LF ends a line, so an unfinished
 * last line waits for a later call. A missing file has no lines.
 */
export const forEachLine = (
  path: string,
  from: number,
  visit: LineVisitor,
  firstRead: number = FIRST_READ,
): Effect.Effect<LinesRead, FileError, FileReader> =>
  Effect.flatMap(FileReader, (files) => {
    const buffer = idleBuffer ?? new ArrayBuffer(STEADY_READ)
    idleBuffer = undefined
    let offset = from
    let skipped = 0
    const end = (unfinished?: Uint8Array): Effect.Effect<LinesRead> => {
      idleBuffer = buffer
      return Effect.succeed({ offset, skipped, unfinished: unfinished && new Uint8Array(unfinished) })
    }

    const skipLine = (next: number | undefined): Visit => {
      if (next === undefined) return end()
      offset = next
      skipped++
      return read(STEADY_READ)
    }

    const read = (length: number): Visit =>
      Effect.flatMap(files.read(path, offset, length, buffer), (chunk) => {
        if (chunk === undefined) return end()
        const origin = offset
        for (let start = 0, lf = chunk.indexOf(LF); lf !== -1; start = lf + 1, lf = chunk.indexOf(LF, start)) {
          offset = origin + lf + 1
          if (visit(chunk.subarray(start, lf), origin + start, offset) === false) return end()
        }
        if (chunk.length < length) return end(chunk.subarray(offset - origin))
        if (offset > origin) {
          const isTurn = offset % BYTES_PER_TURN < offset - origin
          const next = Math.min(length * 8, STEADY_READ)
          return isTurn ? Effect.flatMap(Effect.sleep(0), () => read(next)) : read(next)
        }
        if (length <= MAX_LINE_BYTES) return read(Math.min(length * 4, MAX_LINE_BYTES + 1))
        return Effect.flatMap(nextLineStart(path, offset + length), skipLine)
      })

    return read(firstRead)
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
