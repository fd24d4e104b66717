import * as fs from "node:fs"
import { setImmediate } from "node:timers/promises"
import { FileError } from "@muster/contracts"
import { type FileInfo, FileReader } from "@muster/core"
import { type Context, Effect, Layer } from "effect"
import { hasCode, reasonOf } from "./systemErrors.ts"

/** About 5 ms of work. */
const FILES_PER_TURN = 500

const outcomeOf = <A, B>(path: string, whenMissing: B, body: () => A): A | B | FileError => {
  try {
    return body()
  } catch (cause) {
    if (hasCode(cause, "ENOENT", "ENOTDIR")) return whenMissing
    return new FileError({ path, message: `Can't read ${path} (${reasonOf(cause)}).` })
  }
}

/** Synchronous on purpose: the thread pool costs more than these reads. */
const attempt = <A, B>(path: string, whenMissing: B, body: () => A): Effect.Effect<A | B, FileError> =>
  Effect.suspend((): Effect.Effect<A | B, FileError> => {
    const outcome = outcomeOf(path, whenMissing, body)
    return outcome instanceof FileError ? Effect.fail(outcome) : Effect.succeed(outcome)
  })

/** A plain loop, between whose slices timers, signals and sockets have their turn. */
const inSlices = <A, B>(items: ReadonlyArray<A>, work: (item: A) => B): Effect.Effect<ReadonlyArray<B>> =>
  Effect.promise(async (signal) => {
    const results: Array<B> = []
    for (const item of items) {
      if (results.push(work(item)) % FILES_PER_TURN > 0) continue
      await setImmediate()
      if (signal.aborted) break
    }
    return results
  })

const kindOf = (entry: fs.Dirent | fs.Stats): FileInfo["kind"] =>
  entry.isFile() ? "file" : entry.isDirectory() ? "directory" : "other"

const stat = (path: string): FileInfo | undefined => {
  const info = fs.statSync(path, { throwIfNoEntry: false })
  return info && { kind: kindOf(info), size: info.size, mtimeMs: info.mtimeMs, identity: `${info.dev}:${info.ino}` }
}

const withOpenFile = <A>(path: string, use: (file: number) => A): A => {
  // Opening a named pipe would otherwise wait for a writer, and block the whole process.
  const file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK)
  try {
    return use(file)
  } finally {
    fs.closeSync(file)
  }
}

const read = (path: string, offset: number, length: number, spare?: ArrayBuffer): Uint8Array => {
  const bytes = spare && spare.byteLength >= length ? Buffer.from(spare) : Buffer.allocUnsafe(length)
  return bytes.subarray(
    0,
    withOpenFile(path, (file) => fs.readSync(file, bytes, 0, length, offset)),
  )
}

const peekEach: Context.Tag.Service<FileReader>["peekEach"] = (files, length, visit) =>
  Effect.suspend(() => {
    const bytes = Buffer.allocUnsafe(length)
    const peek = (file: number): { size: number; mtimeMs: number } => ({
      size: fs.readSync(file, bytes, 0, length, 0),
      mtimeMs: fs.fstatSync(file).mtimeMs,
    })
    return inSlices(files, (file) => {
      const found = outcomeOf(file.path, undefined, () => withOpenFile(file.path, peek))
      if (found === undefined || found instanceof FileError) return undefined
      return visit(file, bytes.subarray(0, found.size), found.mtimeMs)
    })
  })

/** Reads through `node:fs`, synchronously. */
export const layerFileReader: Layer.Layer<FileReader> = Layer.succeed(FileReader, {
  stat: (path) => attempt(path, undefined, () => stat(path)),
  statEach: (paths) => inSlices(paths, (path) => outcomeOf(path, undefined, () => stat(path))),
  mtimeNs: (path) => attempt(path, undefined, () => fs.statSync(path, { bigint: true }).mtimeNs),
  list: (path) =>
    attempt(path, [], () =>
      fs
        .readdirSync(path, { withFileTypes: true })
        .map((entry) => ({ name: entry.name, kind: entry.isSymbolicLink() ? "link" : kindOf(entry) })),
    ),
  read: (path, offset, length, spare) => attempt(path, undefined, () => read(path, offset, length, spare)),
  peekEach,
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
