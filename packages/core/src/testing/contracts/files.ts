import { type Error as PlatformError, FileSystem } from "@effect/platform"
import { Effect, type Scope } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"

type Files = FileSystem.FileSystem | FileReader

interface Place {
  readonly fs: FileSystem.FileSystem
  readonly reader: FileReader["Type"]
  /** A path in a folder of the case's own, which holds the file `a`, an empty `empty/`, and `full/inner`. */
  readonly at: (name: string) => string
}

const rule = (
  name: string,
  body: (place: Place) => Effect.Effect<void, unknown, Scope.Scope>,
): ContractCase<Files> => ({
  name,
  run: Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const root = yield* fs.realPath(yield* fs.makeTempDirectoryScoped())
    const at = (name: string): string => `${root}/${name}`
    for (const folder of ["empty", "full"]) yield* fs.makeDirectory(at(folder))
    for (const file of ["a", "full/inner"]) yield* fs.writeFileString(at(file), "one")
    yield* body({ fs, reader: yield* FileReader, at })
  }).pipe(Effect.scoped),
})

const failsAs = (reason: string, call: Effect.Effect<unknown, PlatformError.PlatformError>): Effect.Effect<void> =>
  Effect.flatMap(
    Effect.match(call, {
      onSuccess: () => "success",
      onFailure: (error) => ("reason" in error ? error.reason : error._tag),
    }),
    (outcome) => expectEqual(outcome, reason),
  )

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()]

/** What muster relies on in `FileSystem`, and in a `FileReader` of the same files. Cases work in a temporary folder. */
export const filesContract: ReadonlyArray<ContractCase<Files>> = [
  rule("writes, appends, replaces, and creates only once", ({ fs, at }) =>
    Effect.gen(function* () {
      yield* fs.writeFileString(at("a"), " twö", { flag: "a" })
      yield* expectEqual(yield* fs.readFileString(at("a")), "one twö")
      yield* fs.writeFileString(at("a"), "new")
      yield* fs.truncate(at("a"), 2)
      yield* failsAs("AlreadyExists", fs.writeFileString(at("a"), "lost", { flag: "wx" }))
      yield* expectEqual(yield* fs.readFileString(at("a")), "ne")
    }),
  ),
  rule("tells a missing path from one of the wrong kind", ({ fs, at }) =>
    Effect.gen(function* () {
      yield* failsAs("NotFound", fs.readFile(at("none")))
      yield* failsAs("NotFound", fs.writeFileString(at("none/a"), ""))
      yield* failsAs("NotFound", fs.makeDirectory(at("none/a")))
      yield* failsAs("AlreadyExists", fs.makeDirectory(at("empty")))
      yield* failsAs("AlreadyExists", fs.makeDirectory(at("a"), { recursive: true }))
      yield* failsAs("BadResource", fs.readFile(at("empty")))
      yield* failsAs("BadResource", fs.writeFileString(at("empty"), ""))
      yield* failsAs("BadResource", fs.readDirectory(at("a")))
      yield* failsAs("BadResource", fs.readFile(at("a/below")))
      yield* failsAs("BadResource", fs.writeFileString(at("a/below"), ""))
      yield* failsAs("BadResource", fs.makeDirectory(at("a/below"), { recursive: true }))
    }),
  ),
  rule("makes, lists and removes whole trees", ({ fs, at }) =>
    Effect.gen(function* () {
      for (const path of ["full/x/y", "full"]) yield* fs.makeDirectory(at(path), { recursive: true })
      yield* expectEqual((yield* fs.readDirectory(at("full"))).toSorted(), ["inner", "x"])
      yield* expectEqual((yield* fs.readDirectory(at("full"), { recursive: true })).toSorted(), ["inner", "x", "x/y"])
      yield* Effect.flip(fs.remove(at("full")))
      yield* fs.remove(at("full"), { recursive: true })
      yield* expectEqual(yield* fs.exists(at("full/inner")), false)
      yield* failsAs("NotFound", fs.remove(at("full")))
      yield* fs.remove(at("full"), { force: true })
    }),
  ),
  rule("renames over a file or an empty folder, and over nothing else", ({ fs, at }) =>
    Effect.gen(function* () {
      yield* failsAs("BadResource", fs.rename(at("a"), at("empty")))
      yield* failsAs("BadResource", fs.rename(at("empty"), at("a")))
      yield* Effect.flip(fs.rename(at("empty"), at("full")))
      yield* Effect.flip(fs.rename(at("full"), at("full/below")))
      yield* fs.writeFileString(at("draft"), "two")
      yield* fs.rename(at("draft"), at("full/inner"))
      yield* fs.rename(at("full"), at("empty"))
      yield* expectEqual(yield* fs.readFileString(at("empty/inner")), "two")
      yield* expectEqual((yield* fs.readDirectory(at("."))).toSorted(), ["a", "empty"])
    }),
  ),
  rule("sets a mode when it creates, and keeps it in a copy", ({ fs, at }) =>
    Effect.gen(function* () {
      yield* fs.writeFileString(at("private"), "", { mode: 0o600 })
      yield* fs.writeFileString(at("private"), "", { mode: 0o644 })
      yield* fs.chmod(at("a"), 0o700)
      yield* fs.copyFile(at("a"), at("copy"))
      const infos = yield* Effect.forEach(["private", "copy"], (name) => fs.stat(at(name)))
      yield* expectEqual(
        infos.map(({ mode }) => mode & 0o777),
        [0o600, 0o700],
      )
    }),
  ),
  rule("follows symlinks, except to remove or to create anew", ({ fs, at }) =>
    Effect.gen(function* () {
      for (const [name, target] of Object.entries({ door: "full", dangling: "unborn", loop: "loop" }))
        yield* fs.symlink(target, at(name))
      yield* expectEqual(
        [yield* fs.readLink(at("door")), yield* fs.realPath(at("door/inner"))],
        ["full", at("full/inner")],
      )
      yield* Effect.flip(fs.readLink(at("a")))
      yield* failsAs("BadResource", fs.readFile(at("loop")))
      yield* failsAs("AlreadyExists", fs.writeFileString(at("dangling"), "", { flag: "wx" }))
      yield* fs.writeFileString(at("dangling"), "born")
      yield* fs.remove(at("door"), { recursive: true })
      yield* expectEqual([yield* fs.readFileString(at("unborn")), yield* fs.exists(at("full/inner"))], ["born", true])
    }),
  ),
  rule("keeps a file for its hard links and open handles", ({ fs, at }) =>
    Effect.gen(function* () {
      const handle = yield* fs.open(at("a"), { flag: "a" })
      yield* fs.link(at("a"), at("twin"))
      yield* failsAs("AlreadyExists", fs.link(at("a"), at("full/inner")))
      yield* fs.remove(at("a"))
      yield* handle.writeAll(encoder.encode(" two"))
      const [reading, bytes] = [yield* fs.open(at("twin")), new Uint8Array(3)]
      yield* reading.seek(4, "start")
      yield* reading.read(bytes)
      yield* expectEqual(decoder.decode(bytes), "two")
    }),
  ),
  rule("the reader finds nothing at a missing path, and fails on a folder", ({ reader, at }) =>
    Effect.gen(function* () {
      for (const path of [at("none"), at("a/below")]) {
        const reads = [reader.stat, reader.mtimeNs, reader.readText, reader.realPath].map((read) => read(path))
        for (const read of [...reads, reader.read(path, 0, 1)]) yield* expectEqual<unknown>(yield* read, undefined)
        yield* expectEqual(yield* reader.list(path), [])
      }
      yield* expectEqual(yield* reader.list(at("a")), [])
      yield* expectEqual((yield* Effect.flip(reader.readText(at("full")))).path, at("full"))
    }),
  ),
  rule("the reader gives parts, text without its byte order mark, times and kinds", ({ fs, reader, at }) =>
    Effect.gen(function* () {
      yield* expectEqual(decoder.decode(yield* reader.read(at("a"), 1, 10)), "ne")
      const files = ["a", "none", "full"].map((name) => ({ path: at(name) }))
      const starts = yield* reader.peekEach(files, 2, (_, start) => decoder.decode(start))
      yield* expectEqual(starts, ["on", undefined, undefined])
      yield* fs.writeFileString(at("a"), "\ufeffmarked")
      yield* fs.utimes(at("a"), 5, 7)
      yield* expectEqual([yield* reader.readText(at("a")), yield* reader.mtimeNs(at("a"))], ["marked", 7_000_000_000n])
      yield* fs.symlink("../a", at("empty/link"))
      yield* expectEqual(yield* reader.list(at("empty")), [{ name: "link", kind: "link" }])
      const info = yield* reader.stat(at("empty/link"))
      yield* expectEqual([info?.kind, info?.size, info?.mtimeMs], ["file", 9, 7000])
    }),
  ),
  rule("a file's identity lasts until another takes its path", ({ fs, reader, at }) =>
    Effect.gen(function* () {
      const identity = Effect.map(reader.stat(at("a")), (info) => info?.identity)
      const first = yield* identity
      yield* fs.writeFileString(at("a"), "rewritten")
      yield* expectEqual(yield* identity, first)
      yield* fs.rename(at("full/inner"), at("a"))
      yield* expectTrue((yield* identity) !== first, "another identity")
    }),
  ),
  rule("a watch reports a folder's new entry and a file's new text", ({ fs, reader, at }) =>
    Effect.gen(function* () {
      for (const [watched, written] of Object.entries({ empty: "empty/new", a: "a" })) {
        const changed = yield* Effect.makeLatch()
        yield* reader.watch([at("none"), at(watched)], () => changed.unsafeOpen())
        yield* fs.writeFileString(at(written), "two")
        yield* changed.await
      }
    }),
  ),
]
