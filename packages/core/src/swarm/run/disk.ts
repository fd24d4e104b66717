import type { FileSystem } from "@effect/platform"
import { FileError } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { writePrivate } from "../../system/privateFiles.ts"

export const writeJson = (path: string, value: object): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  writePrivate(path, `${JSON.stringify(value, null, 2)}\n`)

/** Undefined if there is no such file. */
export const readJson = <A, I>(
  path: string,
  schema: Schema.Schema<A, I>,
): Effect.Effect<A | undefined, FileError, FileReader> =>
  Effect.gen(function* () {
    const text = yield* (yield* FileReader).readText(path)
    if (text === undefined) return undefined
    return yield* Schema.decode(Schema.parseJson(schema))(text).pipe(
      Effect.mapError(() => new FileError({ path, message: `${path} is damaged. Repair or delete it.` })),
    )
  })

export const isDirectory = (path: string): Effect.Effect<boolean, FileError, FileReader> =>
  Effect.flatMap(FileReader, ({ stat }) => Effect.map(stat(path), (info) => info?.kind === "directory"))
