import { FileSystem } from "@effect/platform"
import { FileError } from "@muster/contracts"
import { Effect, Random, Schema } from "effect"
import { FileReader } from "../../system/FileReader.ts"

export const randomHex = (digits: number): Effect.Effect<string> =>
  Effect.map(Random.nextIntBetween(0, 16 ** digits), (value) => value.toString(16).padStart(digits, "0"))

/** Changes something at `path`. */
export const onDisk = <A>(
  path: string,
  change: (fs: FileSystem.FileSystem) => Effect.Effect<A, { readonly message: string }>,
): Effect.Effect<A, FileError, FileSystem.FileSystem> =>
  Effect.flatMap(FileSystem.FileSystem, change).pipe(
    Effect.mapError(({ message }) => new FileError({ path, message: `Can't write ${path} (${message}).` })),
  )

export const makeFolder = (path: string): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  onDisk(path, (fs) => fs.makeDirectory(path, { recursive: true, mode: 0o700 }))

export const remove = (path: string): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  onDisk(path, (fs) => fs.remove(path, { recursive: true, force: true }))

/** Replaces the file in one step, so that no reader and no kill finds half of it. */
export const writeText = (path: string, text: string): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  Effect.flatMap(randomHex(8), (tag) =>
    onDisk(path, (fs) =>
      Effect.zipRight(fs.writeFileString(`${path}.${tag}`, text, { mode: 0o600 }), fs.rename(`${path}.${tag}`, path)),
    ),
  ).pipe(Effect.uninterruptible)

export const writeJson = (path: string, value: object): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  writeText(path, `${JSON.stringify(value, null, 2)}\n`)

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
