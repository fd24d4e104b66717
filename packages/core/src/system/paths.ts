import { Path } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "./FileReader.ts"

/** Whether `path` is `folder` or lies below it, going by the text alone. */
export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`)

/** The real path of something that may not exist: what is there is resolved, and the rest kept as written. */
export const realLocation = (path: string): Effect.Effect<string, FileError, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const { basename, dirname, join } = yield* Path.Path
    const real = yield* (yield* FileReader).realPath(path)
    if (real !== undefined || dirname(path) === path) return real ?? path
    return join(yield* realLocation(dirname(path)), basename(path))
  })
