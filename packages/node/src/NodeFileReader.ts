import * as fs from "node:fs"
import { setImmediate } from "node:timers/promises"
import { FileError } from "@muster/contracts"
import { type FileInfo, FileReader } from "@muster/core"
import { type Context, Effect, Layer } from "effect"
import type { DatabaseFile } from "./databaseFiles.ts"
import { hasCode, reasonOf } from "./systemErrors.ts"

type Reader = Context.Tag.Service<FileReader>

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

/** The buffer of the last `peekEach`. A new one for each of many calls costs page faults and full collections. */
let idle: WeakRef<Buffer> | undefined

const peekEach: Reader["peekEach"] = (files, length, visit) =>
  Effect.suspend(() => {
    const spare = idle?.deref()
    const bytes = spare && spare.length >= length ? spare : Buffer.allocUnsafe(length)
    idle = undefined
    const peek = (file: number): { size: number; mtimeMs: number } => ({
      size: fs.readSync(file, bytes, 0, length, 0),
      mtimeMs: fs.fstatSync(file).mtimeMs,
    })
    return inSlices(files, (file) => {
      const found = outcomeOf(file.path, undefined, () => withOpenFile(file.path, peek))
      if (found === undefined || found instanceof FileError) return undefined
      return visit(file, bytes.subarray(0, found.size), found.mtimeMs)
    }).pipe(Effect.tap(() => void (idle = new WeakRef(bytes))))
  })

const plain: Reader = {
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
}

const mayBeInDatabase = (path: string): boolean => path.includes(".db/")

/** SQLite and the agents' code load only once such a path comes up. */
const databaseFiles: Effect.Effect<(path: string) => DatabaseFile | undefined> = Effect.map(
  Effect.promise(() => import("./databaseFiles.ts")),
  ({ databaseFile }) => databaseFile,
)

const either = <A>(
  path: string,
  onDisk: Effect.Effect<A, FileError>,
  whenMissing: A,
  inDatabase: (file: DatabaseFile) => A,
): Effect.Effect<A, FileError> =>
  mayBeInDatabase(path)
    ? Effect.flatMap(databaseFiles, (fileAt) => {
        const file = fileAt(path)
        return file ? attempt(path, whenMissing, () => inDatabase(file)) : onDisk
      })
    : onDisk

/** Reads through `node:fs`, synchronously. An agent's database reads as a folder of transcripts. */
export const layerFileReader: Layer.Layer<FileReader> = Layer.succeed(FileReader, {
  ...plain,
  stat: (path) => either(path, plain.stat(path), undefined, (file) => file.stat()),
  statEach: (paths) =>
    paths.some(mayBeInDatabase)
      ? Effect.flatMap(databaseFiles, (fileAt) =>
          inSlices(paths, (path) =>
            outcomeOf(path, undefined, (mayBeInDatabase(path) && fileAt(path)?.estimate) || (() => stat(path))),
          ),
        )
      : plain.statEach(paths),
  mtimeNs: (path) =>
    either(path, plain.mtimeNs(path), undefined, (file) => {
      const found = file.estimate()
      return found && BigInt(found.mtimeMs) * 1_000_000n
    }),
  list: (path) => either(path, plain.list(path), [], (file) => file.list()),
  read: (path, offset, length, spare) =>
    either(path, plain.read(path, offset, length, spare), undefined, (file) =>
      file.bytes()?.subarray(offset, offset + length),
    ),
  readText: (path) =>
    either(path, plain.readText(path), undefined, (file) => {
      const bytes = file.bytes()
      return bytes && new TextDecoder().decode(bytes)
    }),
  watch: (paths, onChange) =>
    paths.some(mayBeInDatabase)
      ? Effect.flatMap(databaseFiles, (fileAt) =>
          plain.watch(
            paths.map((path) => fileAt(path)?.log ?? path),
            onChange,
          ),
        )
      : plain.watch(paths, onChange),
})
