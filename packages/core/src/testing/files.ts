import { Error as PlatformError, FileSystem, Path } from "@effect/platform"
import { FileError } from "@muster/contracts"
import { Context, Effect, Layer, Option } from "effect"
import { type FileInfo, FileReader } from "../system/FileReader.ts"
import { DiskFault, type DiskNode, MemoryDisk } from "./memoryDisk.ts"

const attempt = <A>(body: () => A): Effect.Effect<A, DiskFault> =>
  Effect.catchAllDefect(Effect.sync(body), (fault) =>
    fault instanceof DiskFault ? Effect.fail(fault) : Effect.die(fault),
  )

const call = <A>(method: string, path: string, body: () => A): Effect.Effect<A, PlatformError.PlatformError> =>
  Effect.mapError(attempt(body), (cause) => {
    const reason = cause.code === "ENOENT" ? "NotFound" : cause.code === "EEXIST" ? "AlreadyExists" : "BadResource"
    return new PlatformError.SystemError({ module: "FileSystem", method, pathOrDescriptor: path, reason, cause })
  })

const infoOf = (node: DiskNode): FileSystem.File.Info => ({
  type: node.kind === "file" ? "File" : "Directory",
  size: FileSystem.Size(node.bytes.length),
  mode: node.mode,
  mtime: Option.some(new Date(node.mtimeMs)),
  dev: 0,
  ino: Option.some(node.inode),
  atime: Option.none(),
  birthtime: Option.none(),
  nlink: Option.none(),
  uid: Option.none(),
  gid: Option.none(),
  rdev: Option.none(),
  blksize: Option.none(),
  blocks: Option.none(),
})

const handleOf = (disk: MemoryDisk, node: DiskNode, flag: string): FileSystem.File => {
  let position = 0
  const take = (size: number): Uint8Array => {
    const bytes = node.bytes.slice(position, position + size)
    position += bytes.length
    return bytes
  }
  const write = (data: Uint8Array): Effect.Effect<FileSystem.Size> =>
    Effect.sync(() => {
      disk.write(node, flag.startsWith("a") ? node.bytes.length : position, data)
      if (!flag.startsWith("a")) position += data.length
      return FileSystem.Size(data.length)
    })
  return {
    [FileSystem.FileTypeId]: FileSystem.FileTypeId,
    fd: FileSystem.FileDescriptor(node.inode),
    stat: Effect.sync(() => infoOf(node)),
    sync: Effect.void,
    seek: (offset, from) => Effect.sync(() => void (position = Number(offset) + (from === "start" ? 0 : position))),
    read: (buffer) =>
      Effect.sync(() => {
        const bytes = take(buffer.length)
        buffer.set(bytes)
        return FileSystem.Size(bytes.length)
      }),
    readAlloc: (size) => Effect.sync(() => Option.liftPredicate(take(Number(size)), ({ length }) => length > 0)),
    truncate: (length = 0) => Effect.sync(() => disk.truncate(node, Number(length))),
    write,
    writeAll: write,
  }
}

const fileSystemOf = (disk: MemoryDisk): FileSystem.FileSystem => {
  let temporary = 0
  const makeTempDirectory: FileSystem.FileSystem["makeTempDirectory"] = ({ directory = "/tmp", prefix = "" } = {}) =>
    call("makeTempDirectory", directory, () => {
      const path = `${directory}/${prefix}${++temporary}`
      disk.makeDirectories(path, 0o700)
      return path
    })
  const writeFile: FileSystem.FileSystem["writeFile"] = (path, data, { flag = "w", mode } = {}) =>
    call("writeFile", path, () => {
      const node = disk.open(path, flag, mode)
      disk.write(node, flag.startsWith("a") ? node.bytes.length : 0, data)
    })
  const readFile: FileSystem.FileSystem["readFile"] = (path) =>
    call("readFile", path, () => disk.file(path).bytes.slice())
  const remove: FileSystem.FileSystem["remove"] = (path, { recursive = false, force = false } = {}) =>
    call("remove", path, () => {
      if (!force || disk.find(path, false)) disk.remove(path, recursive)
    })
  const access = (path: string): Effect.Effect<void, PlatformError.PlatformError> =>
    call("access", path, () => void disk.get(path))

  return FileSystem.make({
    ...FileSystem.makeNoop({}),
    access,
    readFile,
    writeFile,
    remove,
    makeTempDirectory,
    makeTempDirectoryScoped: (options) =>
      Effect.acquireRelease(makeTempDirectory(options), (path) =>
        Effect.orDie(remove(path, { recursive: true, force: true })),
      ),
    chmod: (path, mode) => call("chmod", path, () => void (disk.get(path).mode = mode)),
    copyFile: (from, to) =>
      call("copyFile", from, () => {
        const { bytes, mode } = disk.file(from)
        const copy = disk.open(to, "w")
        copy.mode = mode
        disk.write(copy, 0, bytes)
      }),
    link: (from, to) => call("link", from, () => disk.link(from, to)),
    makeDirectory: (path, { recursive = false, mode = 0o755 } = {}) =>
      call("makeDirectory", path, () =>
        recursive ? disk.makeDirectories(path, mode) : void disk.create(path, "directory", mode),
      ),
    open: (path, { flag = "r", mode } = {}) =>
      call("open", path, () => handleOf(disk, flag === "r" ? disk.get(path) : disk.open(path, flag, mode), flag)),
    readDirectory: (path, options) =>
      call("readDirectory", path, () => disk.list(path, options?.recursive).map(({ name }) => name)),
    readLink: (path) =>
      call("readLink", path, () => {
        const { kind, target } = disk.get(path, false)
        if (kind !== "link") throw new DiskFault("EINVAL")
        return target
      }),
    realPath: (path) => Effect.map(access(path), () => disk.resolve(path)),
    rename: (from, to) => call("rename", from, () => disk.rename(from, to)),
    stat: (path) => call("stat", path, () => infoOf(disk.get(path))),
    symlink: (target, path) => call("symlink", path, () => void disk.create(path, "link", 0o777, target)),
    truncate: (path, length = 0) => call("truncate", path, () => disk.truncate(disk.file(path), Number(length))),
    // Like Node, it takes a number as seconds.
    utimes: (path, _, mtime) =>
      call("utimes", path, () => void (disk.get(path).mtimeMs = mtime instanceof Date ? +mtime : mtime * 1000)),
  })
}

/** Most paths that are polled are missing, so that case throws nothing. */
const read = <A, B>(disk: MemoryDisk, path: string, whenMissing: B, body: () => A): Effect.Effect<A | B, FileError> =>
  Effect.catchAll(
    attempt(() => (disk.find(path) === undefined ? whenMissing : body())),
    ({ code }) =>
      code === "ENOTDIR"
        ? Effect.succeed(whenMissing)
        : new FileError({ path, message: `Can't read ${path} (${code}).` }),
  )

const utf8 = new TextDecoder()

const stat = (disk: MemoryDisk, path: string): Effect.Effect<FileInfo | undefined, FileError> =>
  read(disk, path, undefined, () => {
    const { kind, bytes, mtimeMs, inode } = disk.get(path)
    return { kind: kind === "link" ? "other" : kind, size: bytes.length, mtimeMs, identity: `0:${inode}` }
  })

const readerOf = (disk: MemoryDisk): Context.Tag.Service<FileReader> => ({
  stat: (path) => stat(disk, path),
  statEach: (paths) => Effect.forEach(paths, (path) => Effect.merge(stat(disk, path))),
  mtimeNs: (path) => read(disk, path, undefined, () => BigInt(Math.round(disk.get(path).mtimeMs)) * 1_000_000n),
  peekEach: (files, length, visit) =>
    Effect.forEach(files, (file) =>
      Effect.match(
        attempt(() => disk.file(file.path)),
        { onSuccess: ({ bytes, mtimeMs }) => visit(file, bytes.slice(0, length), mtimeMs), onFailure: () => undefined },
      ),
    ),
  list: (path) => read(disk, path, [], () => disk.list(path)),
  read: (path, offset, length) =>
    read(disk, path, undefined, () => disk.file(path).bytes.slice(offset, offset + length)),
  readText: (path) => read(disk, path, undefined, () => utf8.decode(disk.file(path).bytes)),
  realPath: (path) => read(disk, path, undefined, () => disk.resolve(path)),
  watch: (paths, onChange) =>
    Effect.forEach(
      paths,
      (path) =>
        Effect.acquireRelease(
          attempt(() => disk.watch(path, onChange)),
          (stop) => Effect.sync(stop),
        ).pipe(Effect.ignoreLogged),
      { discard: true },
    ),
})

/**
 * One empty in-memory tree behind both `FileSystem` and `FileReader`, with POSIX paths and times from `Clock`.
 * Changes are watched through `FileReader`. Permissions are kept but not enforced; `copy` and `chown` fail.
 */
export const layerFilesMemory: Layer.Layer<FileSystem.FileSystem | FileReader | Path.Path> = Layer.merge(
  Path.layer,
  Layer.effectContext(
    Effect.clockWith((clock) =>
      Effect.sync(() => {
        const disk = new MemoryDisk(() => clock.unsafeCurrentTimeMillis())
        return Context.make(FileSystem.FileSystem, fileSystemOf(disk)).pipe(Context.add(FileReader, readerOf(disk)))
      }),
    ),
  ),
)
