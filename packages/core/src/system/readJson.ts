import { FileError } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { FileReader } from "./FileReader.ts"

/** Made once: `Schema.parseJson(schema)` would build and compile a new schema at each read. */
const parseJson = Schema.decode(Schema.parseJson())

/** One of muster's own files. Undefined if there is no such file; one that doesn't fit the schema fails. */
export const readJson = <A, I>(
  path: string,
  schema: Schema.Schema<A, I>,
): Effect.Effect<A | undefined, FileError, FileReader> =>
  Effect.gen(function* () {
    const text = yield* (yield* FileReader).readText(path)
    if (text === undefined) return undefined
    return yield* parseJson(text).pipe(
      Effect.flatMap(Schema.decodeUnknown(schema)),
      Effect.mapError(() => new FileError({ path, message: `${path} is damaged. Repair or delete it.` })),
    )
  })
