import { type FileError, InvalidInputError, type ProjectCatalogError } from "@muster/contracts"
import type { Path } from "@effect/platform"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { type Host, makeResolvePath } from "../system/Host.ts"
import { ProjectCatalog } from "./ProjectCatalog.ts"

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
        return yield* new InvalidInputError({ message: `${path} is not a directory. \`muster scan\` lists projects.` })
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
          message: `${path} is not listed. \`muster projects list\` shows what is.`,
        })
      }
      paths.push(...known)
    }
    yield* Effect.forEach(paths, catalog.remove)
  })
