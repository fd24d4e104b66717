import { Path } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { realLocation } from "../system/paths.ts"
import { aboveWorktrees } from "./throwaway.ts"

/** The main repository of the checkout whose top is `folder`, if it is one. */
const repositoryAt = (folder: string): Effect.Effect<string | undefined, FileError, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const files = yield* FileReader
    const { join, resolve } = yield* Path.Path
    const marker = yield* files.stat(join(folder, ".git"))
    if (marker?.kind !== "file") return marker === undefined ? undefined : folder
    // A worktree's `.git` file names `<repository>/.git/worktrees/<name>`. A submodule is a project of its own.
    const link = (yield* files.readText(join(folder, ".git"))) ?? ""
    const [, gitDir] = /^gitdir: (.+)\/worktrees\/[^/\n]+$/m.exec(link) ?? []
    if (gitDir === undefined || gitDir.includes("/.git/modules/")) return folder
    return yield* realLocation(resolve(folder, gitDir).replace(/\/\.(git|bare)$/, ""))
  })

/**
 * The project that a directory belongs to, as a real path: the main repository of a subfolder or a worktree, even a
 * deleted one inside its repository. Outside a repository, or where that can't be told, it is the directory itself.
 */
export const projectRoot = (directory: string): Effect.Effect<string, never, FileReader | Path.Path> =>
  Effect.gen(function* () {
    const { dirname, isAbsolute } = yield* Path.Path
    if (!isAbsolute(directory)) return directory
    const real = yield* realLocation(directory)
    for (let folder = real; folder !== dirname(folder); folder = dirname(folder)) {
      const repository = yield* repositoryAt(folder)
      if (repository !== undefined) return repository
    }
    return aboveWorktrees(real) || real
  }).pipe(Effect.orElseSucceed(() => directory))
