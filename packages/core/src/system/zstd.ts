import { FileError } from "@muster/contracts"
import { type Context, Effect } from "effect"
import { FileReader } from "./FileReader.ts"

/** Small, so that reading a file's first line unpacks little more than that. */
const PIECE = 16 * 2 ** 10

const join = (parts: ReadonlyArray<Uint8Array>, length: number): Uint8Array => {
  const joined = new Uint8Array(length)
  parts.reduce((at, part) => (joined.set(part, at), at + part.length), 0)
  return joined
}

/** A `FileReader` whose `read` gives the unpacked bytes of one zstd file. Offsets must never step back. */
export const unpacking = (path: string): Effect.Effect<Context.Tag.Service<FileReader>, never, FileReader> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const { Decompress } = yield* Effect.promise(() => import("fzstd"))
    let parts: Array<Uint8Array> = []
    let start = 0
    let end = 0
    let consumed = 0
    const decoder = new Decompress((part) => {
      parts.push(part)
      end += part.length
    })
    const damaged = (): FileError =>
      new FileError({ path, message: `Can't unpack ${path}: it is damaged, or not zstd.` })

    const dropBefore = (offset: number): void => {
      const count = Math.min(offset, end) - start
      if (count <= 0) return
      parts = [join(parts, end - start).subarray(count)]
      start += count
    }

    const read = (_: string, offset: number, length: number): Effect.Effect<Uint8Array | undefined, FileError> =>
      Effect.gen(function* () {
        for (dropBefore(offset); end < offset + length; dropBefore(offset)) {
          const piece = yield* files.read(path, consumed, PIECE)
          if (piece === undefined) return undefined
          if (piece.length === 0) break
          consumed += piece.length
          yield* Effect.try({ try: () => decoder.push(piece), catch: damaged })
        }
        return join(parts, end - start).subarray(0, length)
      })

    return { ...files, read }
  })
