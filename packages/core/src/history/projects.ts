import { FileSystem, type Path } from "@effect/platform"
import { type FileError, InvalidInputError, ProjectCatalogError } from "@muster/contracts"
import { Effect, Either, Layer, Schema } from "effect"
import { Settings } from "../settings/Settings.ts"
import { FileReader } from "../system/FileReader.ts"
import { type Host, makeResolvePath } from "../system/Host.ts"
import { appendPrivate, makePrivateFolder } from "../system/privateFiles.ts"
import { ProjectCatalog } from "./ProjectCatalog.ts"

const Change = Schema.Struct({ path: Schema.String, known: Schema.Boolean })
const decodeChange = Schema.decodeEither(Schema.parseJson(Change))

const replay = (text: string, file: string): Either.Either<ReadonlySet<string>, ProjectCatalogError> => {
  const paths = new Set<string>()
  for (const [index, line] of text.split("\n").entries()) {
    if (line.trim() === "") continue
    const change = decodeChange(line)
    if (Either.isLeft(change)) {
      const message = `Line ${index + 1} of ${file} is damaged. Delete that line, or the file.`
      return Either.left(new ProjectCatalogError({ message }))
    }
    if (change.right.known) paths.add(change.right.path)
    else paths.delete(change.right.path)
  }
  return Either.right(paths)
}

/** The catalog of `muster projects`. Each change is one line appended to `projects.jsonl`, so writers need no lock. */
export const layerProjectCatalog: Layer.Layer<ProjectCatalog, never, FileReader | FileSystem.FileSystem | Settings> =
  Layer.effect(
    ProjectCatalog,
    Effect.gen(function* () {
      const files = yield* FileReader
      const fileSystem = yield* FileSystem.FileSystem
      const { home } = yield* Settings
      const file = `${home}/projects.jsonl`
      let last = { text: "", paths: replay("", file) }

      const known = files.readText(file).pipe(
        Effect.mapError(({ message }) => new ProjectCatalogError({ message })),
        Effect.flatMap((text = "") => {
          // A scan asks about every project: parse once.
          if (text !== last.text) last = { text, paths: replay(text, file) }
          return last.paths
        }),
      )

      const record = (change: typeof Change.Type): Effect.Effect<void, ProjectCatalogError> =>
        Effect.gen(function* () {
          if ((yield* known).has(change.path) === change.known) return
          const line = `${/[^\n]$/.test(last.text) ? "\n" : ""}${JSON.stringify(change)}\n`
          yield* Effect.zipRight(makePrivateFolder(home), appendPrivate(file, line)).pipe(
            Effect.provideService(FileSystem.FileSystem, fileSystem),
            Effect.mapError(({ message }) => new ProjectCatalogError({ message })),
          )
        })

      return {
        has: (path) => Effect.map(known, (paths) => paths.has(path)),
        list: Effect.map(known, (paths) => [...paths].sort()).pipe(Effect.withSpan("ProjectCatalog.list")),
        add: (path) => record({ path, known: true }).pipe(Effect.withSpan("ProjectCatalog.add")),
        remove: (path) => record({ path, known: false }).pipe(Effect.withSpan("ProjectCatalog.remove")),
      }
    }),
  )

type Change = Effect.Effect<
  void,
  FileError | InvalidInputError | ProjectCatalogError,
  FileReader | Host | Path.Path | ProjectCatalog
>

/** Adds directories, as a user typed them, under their real paths. If one is no directory, it adds none. */
export const addProjects = (typed: ReadonlyArray<string>): Change =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const catalog = yield* ProjectCatalog
    const resolve = yield* makeResolvePath
    const paths: Array<string> = []
    for (const path of typed.map((it) => resolve(it))) {
      const real = yield* files.realPath(path)
      if (real === undefined || (yield* files.stat(real))?.kind !== "directory") {
        return yield* new InvalidInputError({
          message: `${path} is not a directory.`,
          advice: [{ action: "scan", to: "find projects" }],
        })
      }
      paths.push(real)
    }
    yield* Effect.forEach(paths, catalog.add)
  })

/** Forgets projects, even deleted ones, by either spelling. If one is unknown, it forgets none. */
export const removeProjects = (typed: ReadonlyArray<string>): Change =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const catalog = yield* ProjectCatalog
    const resolve = yield* makeResolvePath
    const paths: Array<string> = []
    for (const path of typed.map((it) => resolve(it))) {
      const known = yield* Effect.filter([path, (yield* files.realPath(path)) ?? path], (it) => catalog.has(it))
      if (known.length === 0) {
        return yield* new InvalidInputError({
          message: `${path} is not listed.`,
          advice: [{ action: "projects list", to: "see what is" }],
        })
      }
      paths.push(...known)
    }
    yield* Effect.forEach(paths, catalog.remove)
  })
