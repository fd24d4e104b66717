import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { checksum } from "../system/bytes.ts"
import { type FileInfo, FileReader } from "../system/FileReader.ts"

const SAMPLE_BYTES = 256

const markWith = (size: number, identity: string, ends: ReadonlyArray<Uint8Array | undefined>): string =>
  [size, identity, ...ends.map((bytes) => checksum(bytes ?? new Uint8Array()))].join("/")

/** The mark of a file whose bytes are at hand. */
export const markIn = (bytes: Uint8Array, { identity, size }: FileInfo): string =>
  markWith(size, identity, [bytes.subarray(0, SAMPLE_BYTES), bytes.subarray(-SAMPLE_BYTES)])

const markAt = (path: string, identity: string, size: number): Effect.Effect<string, FileError, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const length = Math.min(size, SAMPLE_BYTES)
    const ends = [yield* files.read(path, 0, length), yield* files.read(path, size - length, length)]
    return markWith(size, identity, ends)
  })

/** Notes a file as it is now: its identity, its size, and its first and last bytes. */
export const markOf = (path: string, { identity, size }: FileInfo): Effect.Effect<string, FileError, FileReader> =>
  markAt(path, identity, size)

/** Whether the file has only been appended to since the mark: false if it was replaced, rewritten or cut short. */
export const onlyGrew = (path: string, now: FileInfo, mark: string): Effect.Effect<boolean, FileError, FileReader> => {
  const size = parseInt(mark)
  if (!(size >= 0 && size <= now.size)) return Effect.succeed(false)
  return Effect.map(markAt(path, now.identity, size), (current) => current === mark)
}
