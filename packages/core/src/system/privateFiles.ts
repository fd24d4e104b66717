import { FileSystem } from "@effect/platform"
import type { PlatformError } from "@effect/platform/Error"
import { FileError } from "@muster/contracts"
import { Effect, Random } from "effect"

/** Writes below `$MUSTER_HOME`, which holds prompts and environments: only the user may read them. */

type Writing = Effect.Effect<void, FileError, FileSystem.FileSystem>

const writing = (path: string, write: (fs: FileSystem.FileSystem) => Effect.Effect<void, PlatformError>): Writing =>
  Effect.flatMap(FileSystem.FileSystem, write).pipe(
    Effect.mapError(({ message }) => new FileError({ path, message: `Can't write ${path} (${message}).` })),
  )

export const makePrivateFolder = (path: string): Writing =>
  writing(path, (fs) => fs.makeDirectory(path, { recursive: true, mode: 0o700 }))

/** A reader sees the old text or the new, never a part. */
export const writePrivate = (path: string, text: string): Writing =>
  writing(path, (fs) =>
    Effect.flatMap(Random.nextIntBetween(0, 2 ** 31), (suffix) =>
      Effect.andThen(
        fs.writeFileString(`${path}.${suffix}.tmp`, text, { mode: 0o600 }),
        fs.rename(`${path}.${suffix}.tmp`, path),
      ),
    ),
  )

/** A missing path is no error. */
export const removePrivate = (path: string): Writing =>
  writing(path, (fs) => fs.remove(path, { recursive: true, force: true }))
