import * as fs from "node:fs"
import { FileError } from "@muster/contracts"
import { type FileInfo, FileReader } from "@muster/core"
import { Effect, Layer } from "effect"
import { hasCode, reasonOf } from "./systemErrors.ts"

/** Synchronous on purpose: the thread pool costs more than these reads. Effect's scheduler yields between them. */
const attempt = <A, B>(path: string, whenMissing: B, body: () => A): Effect.Effect<A | B, FileError> =>
  Effect.suspend((): Effect.Effect<A | B, FileError> => {
    try {
      return Effect.succeed(body())
    } catch (cause) {
      if (hasCode(cause, "ENOENT", "ENOTDIR")) return Effect.succeed(whenMissing)
      return Effect.fail(new FileError({ path, message: `Can't read ${path} (${reasonOf(cause)}).` }))
    }
  })

const kindOf = (entry: fs.Dirent | fs.BigIntStats): FileInfo["kind"] =>
  entry.isFile() ? "file" : entry.isDirectory() ? "directory" : "other"

const stat = (path: string): FileInfo | undefined => {
  const info = fs.statSync(path, { bigint: true, throwIfNoEntry: false })
  if (info === undefined) return undefined
  const { size, mtimeMs, mtimeNs, dev, ino } = info
  return { kind: kindOf(info), size: Number(size), mtimeMs: Number(mtimeMs), mtimeNs, identity: `${dev}:${ino}` }
}

const read = (path: string, offset: number, length: number, spare?: ArrayBuffer): Uint8Array => {
  // Opening a named pipe would otherwise wait for a writer, and block the whole process.
  const file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
  try {
    const bytes = spare && spare.byteLength >= length ? Buffer.from(spare) : Buffer.allocUnsafe(length)
    return bytes.subarray(0, fs.readSync(file, bytes, 0, length, offset))
  } finally {
    fs.closeSync(file)
  }
}

/** Reads through `node:fs`, synchronously. */
export const layerFileReader: Layer.Layer<FileReader> = Layer.succeed(FileReader, {
  stat: (path) => attempt(path, undefined, () => stat(path)),
  list: (path) =>
    attempt(path, [], () =>
      fs
        .readdirSync(path, { withFileTypes: true })
        .map((entry) => ({ name: entry.name, kind: entry.isSymbolicLink() ? "link" : kindOf(entry) })),
    ),
  read: (path, offset, length, spare) => attempt(path, undefined, () => read(path, offset, length, spare)),
  readText: (path) => attempt(path, undefined, () => new TextDecoder().decode(fs.readFileSync(path))),
  realPath: (path) => attempt(path, undefined, () => fs.realpathSync.native(path)),
  watch: (paths, onChange) =>
    Effect.forEach(
      paths,
      (path) =>
        Effect.acquireRelease(
          Effect.try(() => fs.watch(path, onChange).on("error", onChange)),
          (watcher) => Effect.sync(() => watcher.close()),
        ).pipe(Effect.ignoreLogged),
      { discard: true },
    ),
})
