import { FileSystem } from "@effect/platform"
import { FileError } from "@muster/contracts"
import { Effect, Random } from "effect"

/** Writes below `$MUSTER_HOME`, which holds prompts and environments: only the user may read them. */

type Writing<A = void> = Effect.Effect<A, FileError, FileSystem.FileSystem>

/** Any change at `path`, with a failure that names it. */
export const onDisk = <A>(
  path: string,
  change: (fs: FileSystem.FileSystem) => Effect.Effect<A, { readonly message: string; readonly description?: string }>,
): Writing<A> =>
  Effect.flatMap(FileSystem.FileSystem, change).pipe(
    Effect.mapError(
      ({ message, description = message }) => new FileError({ path, message: `Can't write ${path} (${description}).` }),
    ),
  )

export const makePrivateFolder = (path: string): Writing =>
  onDisk(path, (fs) => fs.makeDirectory(path, { recursive: true, mode: 0o700 }))

/** A reader sees the old text or the new, never a part. A failure leaves no draft behind. */
export const replaceFile = (path: string, text: string, mode?: number): Writing =>
  onDisk(path, (fs) =>
    Effect.flatMap(Random.nextIntBetween(0, 2 ** 31), (suffix) => {
      const draft = `${path}.${suffix}.tmp`
      return fs.writeFileString(draft, text, { mode }).pipe(
        Effect.zipRight(fs.rename(draft, path)),
        Effect.onError(() => Effect.ignoreLogged(fs.remove(draft, { force: true }))),
      )
    }),
  )

/** Replaces a file whole, readable by its owner alone. */
export const writePrivate = (path: string, text: string): Writing => replaceFile(path, text, 0o600)

export const appendPrivate = (path: string, text: string): Writing =>
  onDisk(path, (fs) => fs.writeFileString(path, text, { flag: "a", mode: 0o600 }))

/** A missing path is no error. */
export const removePrivate = (path: string): Writing =>
  onDisk(path, (fs) => fs.remove(path, { recursive: true, force: true }))
