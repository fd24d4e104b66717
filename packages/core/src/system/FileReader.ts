import type { FileError } from "@muster/contracts"
import { Context, type Effect, type Scope } from "effect"

export interface FileInfo {
  readonly kind: "file" | "directory" | "other"
  readonly size: number
  /** With a fraction, where the file system has one. */
  readonly mtimeMs: number
  /** Differs when another file takes the path. */
  readonly identity: string
}

export interface DirectoryEntry {
  readonly name: string
  readonly kind: FileInfo["kind"] | "link"
}

/**
 * Many small reads, fast: one `FileSystem` call per file takes ten times as long as a plain loop.
 * A missing path is `undefined` or an empty list; any other trouble is a `FileError`.
 */
export class FileReader extends Context.Tag("muster/FileReader")<
  FileReader,
  {
    /** Follows symlinks. */
    readonly stat: (path: string) => Effect.Effect<FileInfo | undefined, FileError>
    /**
     * `stat` of thousands of paths, each with its own failure. Other work gets its turns meanwhile. For a file of a
     * `DatabaseFolder` the size is a guess, and the identity changes whenever the file does.
     */
    readonly statEach: (paths: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<FileInfo | FileError | undefined>>
    /** The modification time in nanoseconds, which a number can't hold. */
    readonly mtimeNs: (path: string) => Effect.Effect<bigint | undefined, FileError>
    /** In no set order. A symlink among the entries isn't followed. */
    readonly list: (path: string) => Effect.Effect<ReadonlyArray<DirectoryEntry>, FileError>
    /** Up to `length` bytes from `offset`: fewer at the end of the file. They may be put in `spare`, if it has room. */
    readonly read: (
      path: string,
      offset: number,
      length: number,
      spare?: ArrayBuffer,
    ) => Effect.Effect<Uint8Array | undefined, FileError>
    /**
     * What `visit` makes of the first `length` bytes of each of thousands of files; the bytes are overwritten after
     * the call. Undefined for a file that can't be read: `read` tells why.
     */
    readonly peekEach: <File extends { readonly path: string }, A>(
      files: ReadonlyArray<File>,
      length: number,
      visit: (file: File, start: Uint8Array, mtimeMs: number) => A,
    ) => Effect.Effect<ReadonlyArray<A | undefined>>
    /** The whole file as UTF-8, without a byte order mark. */
    readonly readText: (path: string) => Effect.Effect<string | undefined, FileError>
    /** With symlinks resolved, in the letter case that the disk has. */
    readonly realPath: (path: string) => Effect.Effect<string | undefined, FileError>
    /**
     * Calls `onChange` when one of the files, or an entry of one of the folders, changes, until the scope closes.
     * A hint only: a missing path isn't watched and some file systems say nothing, so also look now and then.
     */
    readonly watch: (paths: ReadonlyArray<string>, onChange: () => void) => Effect.Effect<void, never, Scope.Scope>
  }
>() {}
